package git

import "context"

// Show is CheckOut for another commit than HEAD, which stays where it is.
func (r *Repo) Show(ctx context.Context, commit string) error {
	_, err := r.run(ctx, "read-tree", "-v", "--reset", "-u", commit)
	return err
}
