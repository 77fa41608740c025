package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/server"
	"github.com/sandcastle-go/sandcastle/core"
)

const maxServerJobs = 1000

var serverTrust = map[string]string{"trust": "let the config, as it is now, have power over the host"}

// serving is one `serve`.
type serving struct {
	*app
	options                   server.Options
	listen, certFile, keyFile string
	// tokenFile is empty if the token was given.
	tokenFile string
}

func (a *app) serveCommand() *cobra.Command {
	s := &serving{app: a}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve an API and a dashboard for this repository's runs",
		Long: `Serve an API and a dashboard for this repository's runs.

Every request needs the token: SANDCASTLE_TOKEN, or else one that is made once and
stored for you alone. Clients choose among the profiles that the config has now.

SIGTERM or Ctrl-C lets what is running end, and after --drain-timeout stops it and keeps
its work.`,
		Example: `  sandcastle serve
  sandcastle serve --listen :7373 --accept-host box.example.com --tls-cert cert.pem --tls-key key.pem`,
		RunE: func(command *cobra.Command, _ []string) error { return s.serve(command.Context()) },
	}
	set, o := command.Flags(), &s.options
	set.SortFlags = false
	set.StringVar(&s.listen, "listen", "127.0.0.1:7373", "the `ADDRESS`; port 0 is any that is free")
	set.StringArrayVar(&o.Hosts, "accept-host", nil, "another `NAME` by which clients reach this server; may be repeated")
	set.StringArrayVar(&o.Origins, "accept-origin", nil, "let pages from `ORIGIN` use the API, with the token; may be repeated")
	set.StringVar(&s.certFile, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	set.StringVar(&s.keyFile, "tls-key", "", "the `FILE` with its private key")
	set.IntVarP(&o.Jobs, "jobs", "j", 16, "do up to `N` runs, merges and solves at once")
	set.IntVar(&o.MaxQueued, "max-queued", 64, "let up to `N` more wait for their turn")
	o.DrainTimeout = 20 * time.Second
	set.Var(lengthValue{length: &o.DrainTimeout, mayBeZero: true}, "drain-timeout", "the time for which what is running may go on after SIGTERM")
	takeFlags(set, "trust").reword(serverTrust)
	return command
}

func (s *serving) serve(ctx context.Context) error {
	o := &s.options
	o.Notify = s.note
	if err := s.readFlags(); err != nil {
		return refuse(err)
	}
	err := s.openRepository(ctx)
	if o.Records != nil {
		defer o.Records.Close()
	}
	if err != nil {
		return err
	}
	o.RetryOptions = s.retryOptions
	api, err := server.New(*o)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.listen)
	if err != nil {
		return refuse(fmt.Errorf("%w: choose another address with --listen", err))
	}
	ctx, stop := watchSignals(ctx,
		func() {
			s.note(fmt.Sprintf("Shutting down. What is running has %v to end. Press Ctrl-C again to stop at once.", o.DrainTimeout))
		},
		func(error) {})
	defer stop()
	s.announce(listener.Addr().(*net.TCPAddr))
	return api.Serve(ctx, listener)
}

func (s *serving) readFlags() (err error) {
	o := &s.options
	host, _, err := net.SplitHostPort(s.listen)
	switch {
	case err != nil:
		return fmt.Errorf("--listen %.100q is no address: give a host and a port, such as 127.0.0.1:7373", s.listen)
	case o.Jobs < 1 || o.Jobs > maxServerJobs || o.MaxQueued < 0 || o.MaxQueued > maxServerJobs:
		return fmt.Errorf("--jobs must be from 1 to %d, and --max-queued from 0 to %[1]d", maxServerJobs)
	case (s.certFile == "") != (s.keyFile == ""):
		return errors.New("--tls-cert and --tls-key go together: give both")
	case s.certFile != "":
		certificate, err := tls.LoadX509KeyPair(s.fromDir(s.certFile), s.fromDir(s.keyFile))
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key must be a certificate and its key, in PEM: %w", err)
		}
		o.Certificate = &certificate
	}
	if host != "" && net.ParseIP(host) == nil {
		o.Hosts = append(o.Hosts, host)
	}
	o.Dir, o.Token = s.dir, os.Getenv(server.TokenVariable)
	_ = os.Unsetenv(server.TokenVariable) // A hook could print it into a log.
	if o.Token == "" {
		o.Token, s.tokenFile, err = server.StoredToken()
	}
	return err
}

// openRepository reads the config for good, and settles its trust while somebody is there to ask.
func (s *serving) openRepository(ctx context.Context) (err error) {
	o := &s.options
	if o.Config, err = core.LoadConfig(s.dir); err != nil {
		return err
	}
	if o.Records, err = core.OpenRecords(ctx, s.dir); exitCode(err) == exitRefused {
		s.note("Serving no runs: " + err.Error())
		if s.trusted {
			o.Trust = clientrules.TrustAll
		}
		return nil
	} else if err != nil {
		return err
	}
	s.recoverDead(ctx)
	if s.trusted {
		o.Trust, err = clientrules.TrustAsItIs(ctx, o.Config)
		return err
	}
	powers, err := o.Config.Powers(ctx)
	if err != nil {
		return err
	}
	return s.demandTrust(ctx, o.Config, powers)
}

func (s *serving) retryOptions(ctx context.Context, task string) (core.WorkOptions, error) {
	flags := &workFlags{config: s.options.Config}
	flags.register(pflag.NewFlagSet("retry", pflag.ContinueOnError))
	flags.given.Retry = task
	return flags.options(ctx, s.app)
}

// announce has the address alone on the first line, for a script to read.
func (s *serving) announce(address *net.TCPAddr) {
	o, reachable := s.options, *address
	if address.IP.IsUnspecified() {
		reachable.IP = net.IPv4(127, 0, 0, 1)
	}
	link := url.URL{Scheme: "http", Host: reachable.String()}
	if o.Certificate != nil {
		link.Scheme = "https"
	} else if !address.IP.IsLoopback() {
		s.warn("without TLS the token crosses the network in the clear: give --tls-cert and --tls-key, or listen on loopback and use an SSH tunnel")
	}
	fmt.Fprintln(s.streams.Out, link.String())
	if s.tokenFile == "" {
		s.note("The token is the one in " + server.TokenVariable + ".")
		return
	}
	s.note("The token is in " + s.tokenFile)
	if s.streams.Err.Live { // Anything else may be a log.
		s.note("To sign in, open " + link.String() + "/#token=" + url.QueryEscape(o.Token))
	}
}
