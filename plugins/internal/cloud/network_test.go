package cloud

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestNetworkOf(t *testing.T) {
	for _, c := range []struct {
		network, allow, deny string
		mode                 sdk.NetworkMode
		want                 string
	}{
		{"open", "", "", sdk.NetworkOpen, "{false [] [] []} <nil>"},
		{"none", "", "", sdk.NetworkOpen, "{true [] [] []} <nil>"},
		{"", "*.a.b 192.0.2.1 10.0.0.0/8", "2001:db8::1", sdk.NetworkDefault, "{false [*.a.b] [192.0.2.1/32 10.0.0.0/8] [2001:db8::1/128]} <nil>"},
		{"", "a.b", "192.0.2.1", sdk.NetworkNone, "{true [] [] []} <nil>"},
		{"host", "", "", sdk.NetworkOpen, "open or none"},
		{"none", "a.b", "", sdk.NetworkOpen, "it or network"},
		{"open", "", "192.0.2.1", sdk.NetworkOpen, "it or network"},
		{"", "https://a.b", "", sdk.NetworkNone, `"https://a.b" in allow`},
		{"", "192.0.2.300", "", sdk.NetworkOpen, `"192.0.2.300" in allow`},
		{"", "", "a.b", sdk.NetworkOpen, "cannot deny a domain"},
	} {
		if got := fmt.Sprint(NetworkOf(c.network, strings.Fields(c.allow), strings.Fields(c.deny), c.mode)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
