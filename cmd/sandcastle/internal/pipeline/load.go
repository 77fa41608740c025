// Package pipeline runs the Starlark scripts that compose runs, and finds what is
// wrong with them beforehand. It is a client of core like any other.
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const maxModules = 100

var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

// Pipeline is a script with all that it loads. Nothing is read again once it is made.
type Pipeline struct {
	config *core.Config
	// modules are in the order of their reading, so the first is the main one.
	modules []*module
	// Findings are what reading has shown. With a problem among them it cannot run.
	Findings Findings
}

type module struct {
	core.PipelineScript
	// tree is nil if the text could not be parsed, and program if its names could not be resolved.
	tree    *syntax.File
	program *starlark.Program
	loads   map[string]*module
}

func usualScript(config *core.Config) string { return filepath.Join(config.Folder(), "main.star") }

// Load reads a script, by default .sandcastle/main.star, and those that it loads. It runs
// none of them.
func Load(config *core.Config, path string) (*Pipeline, error) {
	if config.Folder() == "" {
		return nil, refusal.Errorf("this folder is not in a git repository: change to one, name one with -C, or run `git init`")
	}
	path = cmp.Or(path, usualScript(config))
	script, err := readScript(path)
	if files.Absent(err) {
		return nil, refusal.Errorf("there is no script %s: write it, name another, or start with `sandcastle init`", shortPath(path))
	}
	if err != nil {
		return nil, refusal.Of(err)
	}
	p := &Pipeline{config: config}
	p.add(script, nil)
	return p, nil
}

// Scripts are the files, as they were read.
func (p *Pipeline) Scripts() []core.PipelineScript {
	scripts := make([]core.PipelineScript, len(p.modules))
	for i, m := range p.modules {
		scripts[i] = m.PipelineScript
	}
	return scripts
}

// add compiles a script, to which the paths in chain have led.
func (p *Pipeline) add(script core.PipelineScript, chain []string) *module {
	m := &module{PipelineScript: script, loads: map[string]*module{}}
	p.modules = append(p.modules, m)
	var err error
	if m.tree, err = dialect.Parse(shortPath(m.Path), m.Text, 0); err != nil {
		p.addSyntaxErrors(m, err)
		return m
	}
	if m.program, err = starlark.FileProgram(m.tree, func(name string) bool { return slices.Contains(predeclaredNames, name) }); err != nil {
		p.addSyntaxErrors(m, err)
	}
	p.Findings = append(p.Findings, lateBindings(m.tree)...)
	for _, statement := range m.tree.Stmts {
		if load, ok := statement.(*syntax.LoadStmt); ok {
			if m.loads[load.ModuleName()], err = p.load(load.ModuleName(), append(chain, m.Path)); err != nil {
				p.Findings.problem(load.Load, fmt.Errorf("cannot load %q: %w", load.ModuleName(), err))
			}
		}
	}
	return m
}

func (p *Pipeline) addSyntaxErrors(m *module, err error) {
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		for _, e := range list {
			p.Findings.problem(e.Pos, errors.New(e.Msg))
		}
	} else if e, ok := errors.AsType[syntax.Error](err); ok {
		if strings.ContainsAny(e.Msg, "“”‘’") || strings.Contains(e.Msg, `\u00a0`) {
			e.Msg += "; retype the line with plain quotes and spaces"
		}
		p.Findings.problem(e.Pos, errors.New(e.Msg))
	} else {
		p.Findings = append(p.Findings, Finding{File: shortPath(m.Path), Message: err.Error()})
	}
}

// load finds a module by the name that the last script of chain has for it.
func (p *Pipeline) load(name string, chain []string) (*module, error) {
	if filepath.IsAbs(name) || filepath.Ext(name) != ".star" {
		return nil, errors.New("give the path of a .star file, starting from this script's folder")
	}
	path := filepath.Join(filepath.Dir(chain[len(chain)-1]), name)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if !p.mayLoad(path) {
		return nil, errors.New("it is neither in .sandcastle nor in the folder of the script that is run: move it there")
	}
	if first := slices.Index(chain, path); first >= 0 {
		var names []string
		for _, link := range append(chain[first:], path) {
			names = append(names, shortPath(link))
		}
		return nil, fmt.Errorf("the loads form a cycle: %s", strings.Join(names, " → "))
	}
	if known := slices.IndexFunc(p.modules, func(m *module) bool { return m.Path == path }); known >= 0 {
		return p.modules[known], nil
	}
	if len(p.modules) == maxModules {
		return nil, fmt.Errorf("a pipeline may have at most %d files: join some", maxModules)
	}
	script, err := readScript(path)
	if files.Absent(err) {
		return nil, fmt.Errorf("there is no file %s", shortPath(path))
	}
	if err != nil {
		return nil, err
	}
	return p.add(script, chain), nil
}

func (p *Pipeline) mayLoad(path string) bool {
	_, beside := files.Within(filepath.Dir(p.modules[0].Path), path)
	_, inFolder := files.Within(p.config.Folder(), path)
	return beside || inFolder
}

// shortPath is a path as a person in the current folder would write it.
func shortPath(path string) string {
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if rel, within := files.Within(here, path); err == nil && within {
		return rel
	}
	return path
}
