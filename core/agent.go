package core

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// agent is one request's agent at work in a sandbox.
type agent struct {
	sandbox *liveSandbox
	request *request
	log     *runLog

	// number is the current iteration's.
	number  int
	movedIn bool
	// resume and fork are for the next invocation.
	resume string
	fork   bool
	// stored has the digest of each session as this agent last saw it on the host.
	stored map[string]string
	// temporary are files in its home that go when it leaves.
	temporary []string
}

// work does the request's job.
func (a *agent) work(ctx context.Context) error {
	if a.request.purpose.hasTerminal() {
		return a.interact(ctx)
	}
	return a.iterate(ctx)
}

// nextIteration readies all that the agent needs, and returns its prompt.
func (a *agent) nextIteration(ctx context.Context) (string, error) {
	if err := a.awaitTurn(ctx); err != nil { // The prompt's expressions would be stale after a wait.
		return "", err
	}
	a.number++
	a.log.journal.SetIteration(a.number)
	prompt, err := a.sandbox.expandPrompt(ctx, a.request, a.log, a.number)
	if err != nil {
		return "", err
	}
	a.request.job.asked = prompt
	return prompt, a.begin(ctx)
}

// begin starts the iteration that has the current number.
func (a *agent) begin(ctx context.Context) error {
	if err := a.request.allowance.Err(); err != nil {
		return err
	}
	a.log.journal.SetIteration(a.number)
	if !a.movedIn {
		if err := a.moveIn(ctx); err != nil {
			return err
		}
	}
	a.movedIn = true
	a.log.result.Iterations = append(a.log.result.Iterations, Iteration{})
	return a.sandbox.worktree.tree.Begin()
}

func (a *agent) iteration() *Iteration { return &a.log.result.Iterations[a.number-1] }

// moveIn puts the agent's files, and the session that it resumes, in its home.
func (a *agent) moveIn(ctx context.Context) error {
	r := a.request
	if r.agent.Description.GetAgent().GetPrepare() && !a.sandbox.request.sandbox.unconfined() {
		preparation, err := r.agent.Prepare(ctx, r.agent.options.JSON, a.situation(), r.purpose.hasTerminal())
		if err != nil {
			return fmt.Errorf("the agent %s: %w", r.agent.Name(), err)
		}
		a.log.hide(preparation.GetSecrets())
		for _, file := range preparation.GetFiles() {
			if err := a.writeHomeFile(ctx, file); err != nil {
				return fmt.Errorf("writing ~/%s for %s: %w", file.GetPath(), r.agent.Name(), err)
			}
		}
	}
	return a.restoreSession(ctx)
}

func (a *agent) writeHomeFile(ctx context.Context, file *pb.HomeFile) error {
	if !filepath.IsLocal(string(file.GetPath())) {
		return errors.New("it is outside the agent's home")
	}
	target := path.Join(string(a.sandbox.box.GetHome()), string(file.GetPath()))
	script := `echo writing && umask 077 && mkdir -p "${1%/*}" && cat >"$1"`
	// What is there already may be the user's own login, through a mount.
	if file.GetIfAbsent() || file.GetTemporary() {
		script = `[ -e "$1" ] || { ` + script + `; }`
	}
	wrote := tail.New(1)
	err := a.errand(ctx, shellScript(script, target), bytes.NewReader(file.GetContent()), wrote)
	if _, began := wrote.Text(); began && file.GetTemporary() {
		a.temporary = append(a.temporary, target)
	}
	return err
}

// leave removes what the next agent in this sandbox must not find.
func (a *agent) leave(ctx context.Context) {
	a.log.journal.SetIteration(0)
	if len(a.temporary) == 0 {
		return
	}
	remove := &pb.ExecStart{Argv: wire.Bytes(append([]string{"rm", "-f", "--"}, a.temporary...))}
	if err := a.errand(context.WithoutCancel(ctx), remove, nil, io.Discard); err != nil {
		a.log.warn(fmt.Sprintf("the agent's login stays in the sandbox until that is removed: %v", err))
	}
}

// collect brings the session and the commits to the host, however the agent ended.
func (a *agent) collect(ctx context.Context, expectSession bool) error {
	a.log.phase(event.PhaseCollect, "")
	if err := a.captureSession(context.WithoutCancel(ctx)); expectSession && pluginhost.Class(err) == sdk.FailureGone {
		return also(err, a.gather(ctx)) // The iteration's work may have gone with the sandbox.
	} else if err != nil {
		tell := a.log.warn
		if !expectSession {
			tell = a.log.notice // An agent that fails early may have saved nothing.
		}
		tell(fmt.Sprintf("the session %s was not captured, so it cannot be resumed: %v", a.iteration().SessionID, err))
	}
	return a.gather(ctx)
}

// gather brings the commits to the host.
func (a *agent) gather(ctx context.Context) error {
	w := a.sandbox.worktree
	return also(a.sandbox.isolated.syncOut(ctx, a.request, a.log.record), w.collect(ctx, a.request, a.log, w.tree.Collect))
}

func (a *agent) env() environment.Vars { return a.sandbox.agentEnv(a.request, a.number) }

func (a *agent) exec(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
	exit, err := a.sandbox.exec(ctx, a.env(), start, stdio)
	nameShortages(exit, a.log.warn)
	return exit, err
}

func (a *agent) situation() *pb.Situation {
	situation := a.sandbox.situation(a.request, a.sandbox.providerEnv(a.request, a.number))
	situation.Resume, situation.Fork = a.resume, a.fork
	return situation
}
