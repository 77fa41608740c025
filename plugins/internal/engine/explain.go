package engine

import (
	"context"
	"fmt"
)

// explain tells as much as it can find. Saying what is wrong is left to check.
func (k Kind) explain(ctx context.Context, c config) ([]string, error) {
	s, err := parse(c, nil)
	if err != nil {
		return nil, err
	}
	unknown := []string{"image: " + s.Image}
	e, err := k.connect(ctx, c)
	if err != nil {
		return unknown, context.Cause(ctx)
	}
	defer e.Close()
	p, _ := k.plan(ctx, e, s)
	version, err := e.ServerVersion(ctx)
	if err != nil || p.os == "" {
		return append([]string{"engine: " + e.endpoint.Host}, unknown...), context.Cause(ctx)
	}

	mode := "runs as root"
	if p.rootless {
		mode = "rootless"
	}
	return []string{
		fmt.Sprintf("engine: %s %s at %s, %s", k.Name, version.Version, e.endpoint.Host, mode),
		"image: " + p.describeImage(),
		"user: " + p.describeUser(),
	}, nil
}

func (p plan) describeImage() string {
	if p.image.ID == "" {
		return p.Image + ", not built"
	}
	if built, numeric := p.imageUser(); numeric {
		return fmt.Sprintf("%s (%s), built for user %d", p.Image, p.image.Architecture, built.uid)
	}
	return fmt.Sprintf("%s (%s)", p.Image, p.image.Architecture)
}

func (p plan) describeUser() string {
	text := p.agent.String()
	if p.keepID || p.rootless && p.agent.uid == 0 {
		text += ", which is you on the host"
	}
	if len(p.CapAdd) == 0 {
		text += ", with no capabilities"
	}
	return text
}
