package provider

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	urlVariable   = "SANDCASTLE_REMOTE_URL"
	tokenVariable = "SANDCASTLE_REMOTE_TOKEN"
	maxCABytes    = 4 << 20
)

func validate(config config) (powers []string, err error) {
	o := config.Options
	if o.Endpoint != "" {
		if err := checkAddress(config); err != nil {
			return nil, err
		}
		powers = append(powers, fmt.Sprintf("send your %s and the repository to %s", tokenVariable, o.Endpoint))
	}
	if o.AllowPlaintext {
		powers = append(powers, "send the server's token and the repository over the network unencrypted")
	}
	if o.CAFile != "" {
		powers = append(powers, "take any server that "+o.CAFile+" vouches for as yours")
	}
	return powers, nil
}

func addressOf(config config) string {
	return strings.TrimRight(cmp.Or(config.Options.Endpoint, strings.TrimSpace(config.HostEnv[urlVariable])), "/")
}

// checkAddress does not repeat one that is wrong, since the token may be in it.
func checkAddress(config config) error {
	address := addressOf(config)
	if address == "" {
		return sdk.Failf(sdk.FailureUnavailable, "no server is named: set %s or the option endpoint to the address of a `sandcastle serve`", urlVariable)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return sdk.Failf(sdk.FailureInvalid, "the server's address must be like https://HOST:PORT, with no user, query or #: the token goes in %s", tokenVariable)
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" && !config.Options.AllowPlaintext {
		return sdk.Failf(sdk.FailureInvalid, "%s would get the token and the repository unencrypted: use https or an SSH tunnel, or on a network that you trust set the option allow_plaintext", address)
	}
	return nil
}

func tlsOf(config config) (*tls.Config, error) {
	name := config.Options.CAFile
	if name == "" {
		return &tls.Config{}, nil
	}
	name = files.Resolve(name, config.Repository, config.HostEnv["HOME"])
	pem, err := textfile.Read(name, maxCABytes)
	if err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "the option ca_file: %v", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, sdk.Failf(sdk.FailureInvalid, "the option ca_file: %s has no certificate in PEM", name)
	}
	return &tls.Config{RootCAs: roots}, nil
}
