package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Variant is an image for one platform.
type Variant struct {
	Platform struct{ OS, Architecture string }
	Config   struct{ Config struct{ User string } }
}

// Image returns the variants of a local image, or none if there is no such image.
func (p *Program) Image(ctx context.Context, name string) ([]Variant, error) {
	answer, err := p.ask(ctx, "image", "inspect", name)
	if err != nil {
		if strings.Contains(err.Error(), "image not found") {
			err = nil
		}
		return nil, err
	}
	var images []struct{ Variants []Variant }
	if err := json.Unmarshal(answer, &images); err != nil {
		return nil, p.unreadable("image inspect", err)
	}
	if len(images) == 0 {
		return nil, nil
	}
	return images[0].Variants, nil
}

// DeleteImage removes an image that exists.
func (p *Program) DeleteImage(ctx context.Context, name string) error {
	_, err := p.ask(ctx, "image", "delete", name)
	return err
}

func (p *Program) unreadable(command string, err error) error {
	return fmt.Errorf("cannot read what `container %s` prints in version %s (%w); upgrade Sandcastle", command, p.Version, err)
}
