//go:build unix

// Command scripted-model serves a scripted model on loopback, and prints its URL.
// Built with CGO_ENABLED=0 it is static, and so runs in any Linux sandbox.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
)

type options struct {
	listen     netip.AddrPort
	background bool
	lifetime   time.Duration
	script     scriptedmodel.Script
}

func main() {
	if err := run(parseFlags()); err != nil {
		fmt.Fprintln(os.Stderr, "scripted-model:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	var o options
	flag.TextVar(&o.listen, "listen", netip.MustParseAddrPort("127.0.0.1:0"), "the loopback `address` and port; port 0 takes a free one")
	flag.BoolVar(&o.background, "background", false, "return once the server is listening, and leave it running")
	flag.DurationVar(&o.lifetime, "lifetime", 10*time.Minute, "exit after this long, so that a forgotten server goes away")
	flag.StringVar(&o.script.Key, "key", "", "answer 401 to any other key or token (default: accept all)")
	flag.StringVar(&o.script.Words, "words", "Done. <promise>COMPLETE</promise>", "the model's last reply")
	flag.StringVar(&o.script.Expect, "expect", "", "open the last reply with the line \"Remembered.\" if its request holds this `text`, or else \"Forgot.\"")
	flag.StringVar(&o.script.Delegate, "delegate", "", "have a subagent with this `prompt` run the commands")
	flag.StringVar(&o.script.Call.Name, "call", "", "first call the tool with this `name`, if Anthropic's protocol offers it")
	flag.StringVar(&o.script.Call.Arguments, "arguments", "{}", "the `JSON` for -call")
	flag.BoolVar(&o.script.KeepFailing, "keep-failing", false, "repeat the last -fail for ever")
	flag.Func("command", "a shell `command` for the model to ask for; repeat it for more turns", func(command string) error {
		o.script.Commands = append(o.script.Commands, command)
		return nil
	})
	flag.Func("fail", "an HTTP `status` to answer with first; repeat it for more requests", func(text string) error {
		status, err := strconv.Atoi(text)
		if err != nil || status < 400 || status > 599 {
			return errors.New("want a status from 400 to 599")
		}
		o.script.Failures = append(o.script.Failures, status)
		return nil
	})
	flag.Func("reset-in", "make a 429 a subscription's usage limit that ends after this `duration`", func(text string) error {
		wait, err := time.ParseDuration(text)
		o.script.ResetAt = time.Now().Add(wait)
		return err
	})
	flag.Parse()
	return o
}

func run(o options) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; the script is given by flags, see -help", flag.Arg(0))
	}
	if !o.listen.Addr().IsLoopback() {
		return fmt.Errorf("-listen %s is not on loopback; use one such as 127.0.0.1:8080", o.listen)
	}
	if inBackground() {
		listener, err := inheritedListener()
		if err != nil {
			return err
		}
		return serve(listener, o)
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(o.listen))
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	if o.background {
		return handOver(listener)
	}
	return serve(listener, o)
}

func serve(listener net.Listener, o options) error {
	server := &http.Server{Handler: scriptedmodel.Handler(o.script), ReadHeaderTimeout: time.Minute}
	time.AfterFunc(o.lifetime, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
