package conformance

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	exampleSession = "5e551041-c0f0-4a11-8ce0-0123456789ab"
	// kernelArgument is the size at which Linux refuses an argument or a variable.
	kernelArgument = 128 << 10
)

var needsSessions = agentDeclares("sessions", (*pb.AgentTraits).GetSessions)

func agentDeclares(capability string, has func(*pb.AgentTraits) bool) need {
	return func(s *Suite) string { return unless(has(s.agent()), capability) }
}

// offerCases are about what an agent provider declares, and the files and commands
// that it hands the host.
var offerCases = []Case{{
	Name:   "traits",
	Demand: "An agent provider declares variables by their bare names and marks its keys as secret, hosts without a scheme or a path, and with a program the command that installs it. `fork` needs `sessions`.",
	run: func(_ context.Context, s *Suite) error {
		traits := s.agent()
		for _, variable := range traits.GetEnv() {
			if err := checkNames([]string{variable.GetName()}); err != nil {
				return err
			}
			if secretName.MatchString(variable.GetName()) && !variable.GetSecret() {
				return fmt.Errorf("%s is not marked as secret", variable.GetName())
			}
		}
		for _, host := range traits.GetHosts() {
			if host == "" || strings.ContainsAny(host, "/@ ") {
				return fmt.Errorf("%s is not a host", quote(host))
			}
		}
		switch {
		case traits.GetProgram() != "" && traits.GetInstall() == "":
			return fmt.Errorf("nothing says how to install %s", quote(traits.GetProgram()))
		case traits.GetFork() && !traits.GetSessions():
			return errors.New("it declares `fork` without `sessions`")
		}
		return nil
	},
}, {
	Name:   "prepare",
	Demand: "Prepare names files by paths that are relative to the home and stay inside it. It fails only for want of a login.",
	needs:  []need{agentDeclares("prepare", (*pb.AgentTraits).GetPrepare)},
	run: func(ctx context.Context, s *Suite) error {
		for _, interactive := range slices.Compact([]bool{false, s.agent().GetInteractive()}) {
			preparation, err := s.provider.Prepare(ctx, s.options, s.situation(), interactive)
			if pluginhost.Class(err) == sdk.FailureLogin {
				return skip("the host has no login to lend: " + err.Error())
			} else if err != nil {
				return during("calling Prepare", err)
			}
			for _, file := range preparation.GetFiles() {
				if path := string(file.GetPath()); !filepath.IsLocal(path) {
					return fmt.Errorf("it names the file %s", quote(path))
				}
			}
		}
		return nil
	},
}, {
	Name:   "interact",
	Demand: "Interact gives a command that can be run, without a secret in its arguments. That carries the first prompt, which may be empty or have 120 KiB.",
	needs:  []need{agentDeclares("interactive", (*pb.AgentTraits).GetInteractive)},
	run: func(ctx context.Context, s *Suite) error {
		mark := unique()
		for _, prompt := range []string{"", mark + " is the task.", mark + strings.Repeat("'", longestArgument-len(mark))} {
			interaction, err := s.provider.Interact(ctx, s.options, s.situation(), prompt)
			if prompt != "" && pluginhost.Class(err) == sdk.FailureInvalid {
				continue // The agent's terminal takes no such prompt, and the user is told.
			} else if err != nil {
				return during("calling Interact", err)
			}
			if id := interaction.GetSessionId(); id != "" && !sessionID().MatchString(id) {
				return fmt.Errorf("%s is not the id of a session", quote(id))
			}
			if err := checkCommand("the command", interaction.GetCommand()); err != nil {
				return fmt.Errorf("with a prompt of %d bytes: %w", len(prompt), err)
			}
			if prompt != "" && !mentions(interaction.GetCommand(), mark) {
				return fmt.Errorf("%s does not carry the prompt", quote(commandLine(interaction.GetCommand())))
			}
		}
		return nil
	},
}, {
	Name:   "locate-session",
	Demand: "LocateSession gives commands that export that session and import it. Its path on the host is absolute or empty.",
	needs:  []need{needsSessions},
	run: func(ctx context.Context, s *Suite) error {
		location, err := s.provider.LocateSession(ctx, s.options, s.situation(), exampleSession)
		if err != nil {
			return during("calling LocateSession", err)
		}
		if path := string(location.GetHostPath()); path != "" && !filepath.IsAbs(path) {
			return fmt.Errorf("the path on the host is %s", quote(path))
		}
		if !mentions(location.GetExport(), exampleSession) {
			return fmt.Errorf("the export %s is not told the session's id", quote(commandLine(location.GetExport())))
		}
		return errors.Join(checkCommand("the export", location.GetExport()), checkCommand("the import", location.GetImport()))
	},
}}

// checkCommand wants one that a kernel would run, and that shows no secret.
func checkCommand(what string, start *pb.ExecStart) error {
	if len(start.GetArgv()) == 0 {
		return fmt.Errorf("%s has no program", what)
	}
	if line := commandLine(start); strings.Contains(line, dummySecret) {
		return fmt.Errorf("%s has a secret in its arguments: %s", what, quote(line))
	}
	for _, text := range wire.Strings(slices.Concat(start.GetArgv(), start.GetEnv())) {
		if len(text) >= kernelArgument || strings.ContainsRune(text, 0) {
			return fmt.Errorf("%s has an argument or a variable with a NUL byte, or of 128 KiB or more: %s", what, quote(text))
		}
	}
	return nil
}
