package checkpoint

import (
	"context"
	"fmt"
	"io"
)

// Export writes all the checkpoints, for [Store.Import] in a later sandbox. In a run's
// sandbox it leaves out the files of the commit that they began from, which a later
// run on that repository has too.
func (s *Store) Export(ctx context.Context, to io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.script(nil, "export").Stream(ctx, s.sandbox, to); err != nil {
		return fmt.Errorf("exporting the checkpoints: %w", err)
	}
	return nil
}

// Import adds what [Store.Export] wrote, ahead of the checkpoints that are here.
// It changes no file of the workspace.
func (s *Store) Import(ctx context.Context, from io.Reader) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.run(ctx, from, "import"); err != nil {
		return fmt.Errorf("importing checkpoints: %w", err)
	}
	return nil
}
