package buildcontext

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnADockerfileAndAnIgnoreFile(t *testing.T) {
	for _, name := range []string{"Dockerfile", ".dockerignore"} {
		bothsides.Refused(t, maxText, func(n int) error {
			dir := tree(t, "Dockerfile=FROM a", name+"="+strings.Repeat("#\n", n)[:n])
			c, err := Open(dir, "", Names{Dockerfiles: []string{"Dockerfile"}, IgnoreFiles: []string{".dockerignore"}})
			if err == nil {
				c.Close()
			}
			return err
		}, "up to 1 MiB")
	}
}
