package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Report is what came of writing a folder.
type Report struct {
	// Wrote and Left are files in it. Those that were left existed already.
	Wrote, Left []string
	// Trusted are the powers over the host that the new files ask for.
	Trusted []string
}

// Write adds the files that are missing, and trusts them.
func (p *Plan) Write(ctx context.Context) (report Report, err error) {
	all, err := p.render()
	if err != nil {
		return report, err
	}
	var written []file
	for _, f := range all {
		switch err := f.create(p.Uses.Dir); {
		case errors.Is(err, fs.ErrExist):
			report.Left = append(report.Left, f.name)
		case err != nil:
			return report, fmt.Errorf("writing %s: %w", p.path(f.name), err)
		default:
			report.Wrote, written = append(report.Wrote, f.name), append(written, f)
		}
	}
	report.Trusted, err = p.trust(ctx, written)
	return report, err
}

// create follows no link out of dir, and leaves no half of a file for the next init to keep.
func (f file) create(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Join(folder, f.name)
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return fmt.Errorf("make %s a plain folder that you can write (%s)", filepath.Dir(name), err.Error())
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.content)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

// trust agrees to the powers that the written files would ask for in a repository
// that had nothing else. So it leaves out any that come from, or depend on the
// content of, a file that was there before.
func (p *Plan) trust(ctx context.Context, written []file) ([]string, error) {
	asked, err := powersIn(ctx, p.Dir)
	if err != nil || len(asked) == 0 {
		return nil, err
	}
	alone, err := os.MkdirTemp("", "sandcastle-init-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(alone)
	if !git(ctx, alone, "init", "--quiet", "--template=") {
		return nil, fmt.Errorf("the new files are not trusted, since `git init` failed in %s: run `sandcastle trust`", os.TempDir())
	}
	rel, _ := files.Within(p.Uses.Root, p.Uses.Dir)
	dir := filepath.Join(alone, rel)
	err = os.MkdirAll(dir, 0o777)
	for _, f := range written {
		err = cmp.Or(err, f.create(dir))
	}
	if err != nil {
		return nil, err
	}
	own, err := powersIn(ctx, dir)
	if own = slices.DeleteFunc(own, func(power string) bool { return !slices.Contains(asked, power) }); err != nil || len(own) == 0 {
		return nil, err
	}
	return own, core.Trust(ctx, p.Dir, own)
}

func powersIn(ctx context.Context, dir string) ([]string, error) {
	config, err := core.LoadConfig(dir)
	if err != nil {
		return nil, err
	}
	return config.Powers(ctx, pipeline.AllScripts(config)...)
}
