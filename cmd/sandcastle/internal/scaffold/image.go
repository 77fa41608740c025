package scaffold

import (
	"maps"
	"slices"
	"strings"
)

// Dockerfile is what an image needs for the agent and the project.
type Dockerfile struct {
	Base string
	// Packages has Debian's for each program that the base may lack.
	Packages map[string]string
	// Installs are run as the agent's user.
	Installs []string
}

// Dockerfile starts from the image of the project's first language.
func (p *Plan) Dockerfile() Dockerfile {
	d := Dockerfile{Base: "node:" + nodeVersion, Packages: map[string]string{"git": "git ca-certificates", "tar": "tar", "gzip": "gzip"}}
	if len(p.Project.Toolchains) > 0 {
		d.Base = p.Project.Toolchains[0].Image
	}
	for _, t := range append(slices.Clone(p.Project.Toolchains), Toolchain{Install: p.Uses.Agent.Install}) {
		maps.Copy(d.Packages, t.Packages)
		if program, _, _ := strings.Cut(t.Install, " "); program == "npm" || program == "curl" {
			d.Packages[program] = program
		}
		if t.Install != "" && !slices.Contains(d.Installs, t.Install) {
			d.Installs = append(d.Installs, t.Install)
		}
	}
	return d
}
