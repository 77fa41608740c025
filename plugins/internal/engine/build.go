package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/build"

	"github.com/sandcastle-go/sandcastle/internal/lazy"
	"github.com/sandcastle-go/sandcastle/internal/shellword"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/internal/buildcontext"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var (
	// A Dockerfile needs BuildKit if it has such a line and fails in such a way.
	buildKitSyntax = lazy.Regexp(`(?im)^\s*(#\s*syntax\s*=|(RUN|COPY|ADD)\s.*<<|RUN\s+--|(COPY|ADD)\s.*--(chmod|link|parents|exclude|checksum|keep-git-dir)|FROM\s+--platform=\$)`)
	syntaxFailure  = lazy.Regexp(`(?i)buildkit|parse error|unknown (flag|instruction)|failed to parse platform|no source files were specified`)
)

func (k Kind) buildNames() buildcontext.Names {
	names := buildcontext.Names{Dockerfiles: []string{"Dockerfile"}, IgnoreFiles: []string{".dockerignore", ".containerignore"}}
	if k.Podman {
		names.Dockerfiles = []string{"Containerfile", "Dockerfile"}
		slices.Reverse(names.IgnoreFiles)
	}
	return names
}

func (k Kind) buildImage(ctx context.Context, c config, request sdk.BuildRequest) (string, error) {
	s, err := parseNamed(c, request.Name)
	if err != nil {
		return "", err
	}
	source, err := buildcontext.Open(request.ContextDir, request.Dockerfile, k.buildNames())
	if err != nil {
		return "", sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	defer source.Close()
	e, err := k.connect(ctx, c)
	if err != nil {
		return "", err
	}
	defer e.Close()
	p, err := k.survey(ctx, e, s)
	if err != nil {
		return "", err
	}

	output := tail.New(maxComplaint)
	err = e.build(ctx, p, source, io.MultiWriter(output, request.Progress))
	switch {
	case err == nil:
		return s.Image, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case !k.Podman && buildKitSyntax().Match(source.Text) && syntaxFailure().MatchString(err.Error()):
		agent := p.buildUser()
		return "", fmt.Errorf("%s needs BuildKit, and Sandcastle uses the engine's classic builder (%w); do without that syntax, or list .env, logs and worktrees in .dockerignore and run:\n"+
			"  docker buildx build --load -t %s --build-arg AGENT_UID=%d --build-arg AGENT_GID=%d -f %s %s",
			source.Path, err, s.Image, agent.uid, agent.gid, shellword.Quote(source.Path), shellword.Quote(request.ContextDir))
	case output.String() == "":
		return "", fmt.Errorf("building %s from %s: %w", s.Image, source.Path, err)
	}
	return "", fmt.Errorf("building %s from %s: %w\nIts output ends:\n%s", s.Image, source.Path, err, output)
}

// buildUser is whom to build an image for. Dockerfiles give these ids to a user
// of their own, which fails for root's; imageFor hands the home over instead.
func (p plan) buildUser() user {
	if p.agent.uid == 0 {
		return user{usualID, usualID}
	}
	return p.agent
}

func (e *engine) build(ctx context.Context, p plan, source *buildcontext.Context, progress io.Writer) error {
	archive, sink := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := source.Archive(sink)
		sink.CloseWithError(err)
		sent <- err
	}()
	agent := p.buildUser()
	response, err := e.ImageBuild(ctx, archive, build.ImageBuildOptions{
		Version: build.BuilderV1, Dockerfile: buildcontext.Dockerfile, Tags: []string{e.tag(p.Image)}, Remove: true, ForceRemove: true,
		BuildArgs: map[string]*string{"AGENT_UID": new(strconv.Itoa(agent.uid)), "AGENT_GID": new(strconv.Itoa(agent.gid))},
	})
	if err == nil {
		err = relay(progress, response.Body)
		_ = response.Body.Close()
	}
	_ = archive.Close()
	// A file that could not be read is the cause, and the engine's error its effect.
	if unsent := <-sent; unsent != nil && !errors.Is(unsent, io.ErrClosedPipe) {
		return unsent
	}
	return err
}

// relay passes a build's messages on as text, and returns the error among them.
func relay(progress io.Writer, messages io.Reader) error {
	for decoder := json.NewDecoder(messages); ; {
		var m struct {
			Stream, Status, ID, Progress, Error string
			ErrorDetail                         struct{ Message string }
		}
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the engine broke off: %w", err)
		}
		if failure := cmp.Or(m.ErrorDetail.Message, m.Error); failure != "" {
			return errors.New(strings.TrimSpace(failure))
		}
		// A pull redraws its bars many times a second.
		if m.Status != "" && m.Progress == "" {
			m.Stream += strings.TrimSpace(m.ID+" "+m.Status) + "\n"
		}
		if _, err := io.WriteString(progress, m.Stream); err != nil {
			return err
		}
	}
}
