package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// serveFolder serves a new folder on a port, with whatever the sandbox has.
const serveFolder = `mkdir "$2" && cd "$2" && printf %s "$2" >word || exit
if busybox httpd --help >/dev/null 2>&1; then echo serving; exec busybox httpd -f -p "$1"
elif command -v python3 >/dev/null; then echo serving; exec python3 -m http.server "$1"; fi`

var needsList = declares("list", (*pb.SandboxTraits).GetList)

// serviceCases are about calls that a provider may add.
var serviceCases = []Case{{
	Name:   "list",
	Demand: "List has each sandbox once, under the id that Create was given, whichever process of the plugin made it.",
	needs:  []need{needsList},
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		other, err := s.another()
		if err != nil {
			return err
		}
		return eventually(ctx, func() error { return s.listed(ctx, other, b, 1) })
	}),
}, {
	Name:   "ports",
	Demand: "ExposePort gives an absolute URL, at which requests that carry its headers reach that port of the sandbox.",
	needs:  []need{declares("ports", (*pb.SandboxTraits).GetPorts)},
	run:    withSandbox(checkPort),
}, {
	Name:   "images",
	Demand: "BuildImage builds under the name that it is given, and ends with that image's name. RemoveImage removes it, and succeeds if there is none.",
	needs:  []need{declares("images", (*pb.SandboxTraits).GetImages)},
	run:    checkImages,
}}

// listings returns what List says of one sandbox.
func (s *Suite) listings(ctx context.Context, provider *pluginhost.Provider, b *box) ([]*pb.ListResponse, error) {
	all, err := provider.List(ctx, s.options)
	return slices.DeleteFunc(all, func(l *pb.ListResponse) bool { return l.GetId() != b.ref.GetId() }), during("calling List", err)
}

func (s *Suite) listed(ctx context.Context, provider *pluginhost.Provider, b *box, times int) error {
	found, err := s.listings(ctx, provider, b)
	if err == nil && len(found) != times {
		return fmt.Errorf("the sandbox %s is listed %d times; want %d", b.ref.GetId(), len(found), times)
	}
	return err
}

func checkPort(ctx context.Context, s *Suite, b *box) error {
	// The sandbox may have the host's network, so the port must be free there too.
	listener, err := listenOnLoopback()
	if err != nil {
		return err
	}
	port := listener.Addr().(*net.TCPAddr).AddrPort().Port()
	_ = listener.Close()
	endpoint, err := s.provider.ExposePort(ctx, s.options, b.ref, port)
	if pluginhost.Class(err) == sdk.FailureInvalid {
		return skip(fmt.Sprintf("the provider refuses to expose port %d with these options: %v", port, err))
	} else if err != nil {
		return during("calling ExposePort", err)
	}
	address, err := url.Parse(endpoint.GetUrl())
	if err != nil || address.Scheme == "" || address.Hostname() == "" {
		return fmt.Errorf("the URL is %s", quote(endpoint.GetUrl()))
	}
	if host := address.Hostname(); address.Scheme != "http" || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil
	}
	word := unique()
	if server := b.start(ctx, sh(serveFolder, fmt.Sprint(port), word), nil); server.says("serving") != nil {
		return errors.Join(server.exits(0), context.Cause(ctx))
	}
	address.Path = cmp.Or(address.Path, "/") // Or what is joined to it would be relative.
	return eventually(ctx, func() error { return fetch(ctx, address.JoinPath("word"), endpoint.GetHeaders(), word) })
}

// fetch goes through no proxy and follows no redirect.
func fetch(ctx context.Context, address *url.URL, headers map[string]string, want string) error {
	request := (&http.Request{URL: address, Header: http.Header{}}).WithContext(ctx)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	return errors.Join(err, same("the answer at the URL", string(body), want))
}

func checkImages(ctx context.Context, s *Suite) error {
	if s.isolation() == sdk.Isolated {
		return skip("a build at a service is slow, and may cost money")
	}
	name := unique()
	dir := filepath.Join(s.dir, name)
	dockerfile := filepath.Join(dir, "Dockerfile")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dockerfile, []byte("FROM scratch\nCOPY Dockerfile /"+name+"\n"), 0o644)); err != nil {
		return err
	}
	image, err := s.provider.BuildImage(ctx, s.options, &pb.BuildImageRequest{Name: name, ContextDir: []byte(dir), Dockerfile: []byte(dockerfile)}, func(string) {})
	first, removal := s.provider.RemoveImage(context.WithoutCancel(ctx), s.options, name)
	if err := errors.Join(during("calling BuildImage", err), during("calling RemoveImage", removal)); err != nil {
		return err
	}
	second, err := s.provider.RemoveImage(ctx, s.options, name)
	if err == nil && (!first.GetRemoved() || second.GetRemoved()) {
		return fmt.Errorf("for the image %s, `removed` was %v and then %v", quote(image), first.GetRemoved(), second.GetRemoved())
	}
	return during("calling RemoveImage again", err)
}
