package git

import (
	"context"
	"os"
)

// InitEmpty makes a repository in a new folder, with one commit that has no files.
func InitEmpty(ctx context.Context, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	r, err := outside(dir)
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main"},
		{"config", "user.name", "Sandcastle"},
		{"config", "user.email", "sandcastle@localhost"},
		{"-c", "core.hooksPath=" + os.DevNull, "commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--message=Begin"},
	} {
		if _, err := r.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
