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
		{"open", "", "", sdk.NetworkOpen, "{false false [] [] []} <nil>"},
		{"none", "", "", sdk.NetworkOpen, "{true false [] [] []} <nil>"},
		{"", "*.a.b 192.0.2.1 10.0.0.0/8", "2001:db8::1", sdk.NetworkDefault, "{false false [*.a.b] [192.0.2.1/32 10.0.0.0/8] [2001:db8::1/128]} <nil>"},
		{"", "a.b", "192.0.2.1", sdk.NetworkNone, "{true false [] [] []} <nil>"},
		{"none", "", "", sdk.NetworkPublic, "{true false [] [] []} <nil>"},
		{"", "a.b", "", sdk.NetworkAllow, "move the hosts to [network]"},
		{"host", "", "", sdk.NetworkOpen, "open or none"},
		{"none", "a.b", "", sdk.NetworkOpen, "it or network"},
		{"open", "", "192.0.2.1", sdk.NetworkOpen, "it or network"},
		{"", "https://a.b", "", sdk.NetworkNone, `"https://a.b" in allow`},
		{"", "192.0.2.300", "", sdk.NetworkOpen, `"192.0.2.300" in allow`},
		{"", "", "a.b", sdk.NetworkOpen, "cannot deny a domain"},
	} {
		if got := fmt.Sprint(NetworkOf(c.network, strings.Fields(c.allow), strings.Fields(c.deny), Asked{Mode: c.mode})); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTheHostsListIsKeptOrRefused(t *testing.T) {
	for _, c := range []struct {
		mode        sdk.NetworkMode
		hosts, want string
	}{
		{sdk.NetworkAllow, "", "{true false [] [] []} <nil>"},
		{sdk.NetworkAllow, "*.a.b c.d 10.1.2.3", "{false false [*.a.b c.d] [10.1.2.3/32] []} <nil>"},
		{sdk.NetworkPublic, "c.d 192.0.2.1", "{false true [] [] [10.0.0.0/8 100.64.0.0/10 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16]} <nil>"},
		{sdk.NetworkPublic, "10.1.2.3", "cannot exempt"},
		{sdk.NetworkAllow, "c.d:22", "without the port"},
		{sdk.NetworkAllow, "[2001:db8::1]:22", "without the port"},
		{sdk.NetworkAllow, "localhost:5432", "no way to this machine"},
		{sdk.NetworkAllow, "127.0.0.1:5432", "no way to this machine"},
		{sdk.NetworkAllow, "127.0.0.1", "no way to this machine"},
	} {
		if got := fmt.Sprint(NetworkOf("", nil, nil, Asked{c.mode, strings.Fields(c.hosts)})); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
