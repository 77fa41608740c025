package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
)

var commands = map[string]func(*pflag.FlagSet, []string) error{
	"run": run, "exec": execute, "delete": remove, "list": list, "build": build,
	"image inspect": inspectImage, "image delete": deleteImage, "system status": status,
}

func main() {
	err := dispatch(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	calls, err := appendTo("calls")
	if err != nil {
		return err
	}
	fmt.Fprintln(calls, strings.Join(args, " "))
	if len(args) == 1 && args[0] == "--version" {
		fmt.Printf("container CLI version %s (build: release, commit: unspecified)\n", version())
		return nil
	}
	for words := 1; words <= min(2, len(args)); words++ {
		name := strings.Join(args[:words], " ")
		if commands[name] == nil {
			continue
		}
		if isSet("down") && name != "system status" {
			return failure("interrupted", "XPC connection error: Connection invalid\nEnsure container system service has been started with `container system start`.")
		}
		flags := pflag.NewFlagSet(name, pflag.ExitOnError)
		flags.SetInterspersed(false)
		return commands[name](flags, args[words:])
	}
	return fmt.Errorf("unknown command %q", args)
}

func status(flags *pflag.FlagSet, args []string) error {
	if _, err := parse(flags, args, 0, 0); err != nil {
		return err
	}
	if isSet("down") {
		fmt.Println("apiserver is not running and not registered with launchd")
		os.Exit(1)
	}
	fmt.Println("FIELD   VALUE\nstatus  running")
	return nil
}

// parse returns the arguments after the flags.
func parse(flags *pflag.FlagSet, args []string, least, most int) ([]string, error) {
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() < least || flags.NArg() > most {
		return nil, fmt.Errorf("unexpected arguments %q", flags.Args())
	}
	return flags.Args(), nil
}

func failure(code, message string) error { return errors.New(code + `: "` + message + `"`) }

func state(name string) string { return filepath.Join(os.Getenv("CONTAINER_APP_ROOT"), name) }

func setting(name string) string {
	text, _ := os.ReadFile(state(name))
	return strings.TrimSpace(string(text))
}

func isSet(name string) bool {
	_, err := os.Stat(state(name))
	return err == nil
}

func appendTo(name string) (*os.File, error) {
	if !isSet("docker-host") {
		return nil, errors.New("the stand-in needs $CONTAINER_APP_ROOT/docker-host")
	}
	return os.OpenFile(state(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func version() string { return cmp.Or(setting("version"), "1.2.2") }

func old() bool { return strings.HasPrefix(version(), "0.") }

// docker has the stand-in's own output, unless that is taken away.
func docker(args ...string) *exec.Cmd {
	cmd := exec.Command("docker", append([]string{"--host", setting("docker-host")}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func quietly(args ...string) (string, error) {
	cmd := docker(args...)
	cmd.Stdout, cmd.Stderr = nil, nil
	out, err := cmd.Output()
	return string(out), err
}

type object map[string]json.RawMessage

func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
