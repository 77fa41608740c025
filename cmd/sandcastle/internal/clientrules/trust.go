package clientrules

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
)

// Trust is what a server's --trust covers. The zero value is nothing.
type Trust struct {
	given bool
	// config, unless nil, had these powers at the start.
	config *core.Config
	powers []string
}

// TrustAll is for a server in no repository, where no merge changes anything.
var TrustAll = Trust{given: true}

// TrustAsItIs covers the powers that the config has now, and no others: merges change the
// scripts that its commands run, and a server lives through many.
func TrustAsItIs(ctx context.Context, config *core.Config) (Trust, error) {
	powers, err := config.Powers(ctx)
	return Trust{given: true, config: config, powers: powers}, err
}

// Holds reports whether work may begin now without a recorded agreement.
func (t Trust) Holds(ctx context.Context) bool {
	if t.config == nil {
		return t.given
	}
	powers, err := t.config.Powers(ctx)
	return err == nil && !slices.ContainsFunc(powers, func(power string) bool { return !slices.Contains(t.powers, power) })
}
