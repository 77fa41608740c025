package core

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/completion"
	"github.com/sandcastle-go/sandcastle/core/internal/output"
	"github.com/sandcastle-go/sandcastle/core/internal/prompt"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const maxSchemaBytes = 1 << 20

// job is what the agent is asked for.
type job struct {
	template *prompt.Template
	// closing is added to the prompt, to tell the agent how to end the iterations.
	closing string
	// output is nil unless structured output is wanted.
	output *output.Spec
	// asked is the prompt as the agent last got it.
	asked string
}

// compileJob reads the prompt and the schema, once.
func (r *request) compileJob(context.Context) (err error) {
	r.job = &job{template: prompt.Literal(r.Prompt)}
	if r.PromptFile != "" {
		if r.job.template, err = r.readPromptFile(); err != nil {
			return refusal.Of(err)
		}
	}
	for _, name := range r.job.template.Unused() {
		r.warnings = append(r.warnings, fmt.Sprintf("the argument %s is not used: the prompt has no {{%s}}", name, name))
	}
	switch signal := r.CompletionSignal[0]; {
	case r.MaxIterations == 1 || slices.ContainsFunc(r.CompletionSignal, r.job.template.Contains):
	case r.PromptFile != "":
		r.job.closing = completion.Instruction(signal)
	default:
		r.warnings = append(r.warnings, fmt.Sprintf("the prompt does not tell the agent to print %s when it is done, so all %d iterations may run", signal, r.MaxIterations))
	}
	if r.OutputTag != "" {
		r.job.output, err = r.compileOutput()
	}
	return refusal.Of(err)
}

func (r *request) readPromptFile() (*prompt.Template, error) {
	path := r.path(r.PromptFile)
	text, err := r.readText(path, MaxPromptBytes)
	switch {
	case files.Absent(err):
		return nil, fmt.Errorf("the prompt file %s does not exist: write it, or give --prompt", path)
	case err != nil:
		return nil, err
	case strings.TrimSpace(text) == "":
		return nil, fmt.Errorf("the prompt file %s is empty: write the agent's task in it", path)
	}
	template, err := prompt.Compile(text, r.Args, map[string]string{"SOURCE_BRANCH": r.plan.Source(), "TARGET_BRANCH": r.plan.Target()})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return template, nil
}

func (r *request) compileOutput() (*output.Spec, error) {
	spec, err := output.New(r.OutputTag, r.Output.schema)
	if err != nil {
		return nil, err
	}
	if tag := "<" + r.OutputTag + ">"; !r.job.template.Contains(tag) {
		return nil, fmt.Errorf("the prompt does not contain %s, so the agent cannot know of it: ask for the answer in %s…</%s>", tag, tag, r.OutputTag)
	}
	if r.OutputSchema == "" {
		return spec, nil
	}
	path := r.path(r.OutputSchema)
	schema, err := r.readText(path, maxSchemaBytes)
	if err != nil {
		return nil, fmt.Errorf("the output schema: %w", err)
	}
	if spec, err = output.New(r.OutputTag, append([]byte{}, schema...)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return spec, nil
}

// checkPromptSize refuses a prompt that the agent could not be given. A terminal
// interface takes its prompt as an argument.
func (r *request) checkPromptSize(text string) error {
	limit := int(r.agent.Description.GetAgent().GetMaxPromptBytes())
	if r.purpose == toInteract && !r.chats() {
		limit = min(cmp.Or(limit, maxCommandBytes), maxCommandBytes)
	}
	if limit > 0 && (len(text) > limit || strings.ContainsRune(text, 0)) {
		return refusal.Errorf("here %s takes a prompt of at most %d KiB, with no NUL byte. Put the bulk in a file for it to read", r.agent.Name(), limit>>10)
	}
	return nil
}

// takesPrompt reports whether the agent could be given so much.
func (r *request) takesPrompt(text string) bool {
	return len(text) <= MaxPromptBytes && r.checkPromptSize(text) == nil
}

// readText takes a pipe only from outside the repository, where it is the user's own.
func (r *request) readText(path string, limit int64) (string, error) {
	if err := files.CheckRegular(path); err != nil && files.Reaches(r.project.Repo.Dir, path) {
		return "", err
	}
	return textfile.Read(path, limit)
}

// path resolves the path of one of the options' files.
func (r *request) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		dir = r.Dir
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(dir, name)
}
