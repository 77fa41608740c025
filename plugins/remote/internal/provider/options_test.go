package provider

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/remote"
)

func TestTheCAFileIsFoundAsOtherProvidersFilesAre(t *testing.T) {
	home, repository := t.TempDir(), t.TempDir()
	for name, dir := range map[string]string{"~/ca.pem": home, "ca.pem": repository, home + "/ca.pem": home} {
		_, err := tlsOf(config{Options: remote.Options{CAFile: name}, HostEnv: map[string]string{"HOME": home}, Repository: repository})
		if want := filepath.Join(dir, "ca.pem") + ": no such file"; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
