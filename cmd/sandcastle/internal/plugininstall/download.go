package plugininstall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/version"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

const maxRedirects = 10

var stalled = watchdog.Limit{After: time.Minute, Cause: errors.New("nothing came for a minute")}

// download writes the file at an address. Its errors quote no URL.
func download(ctx context.Context, address *url.URL, to io.Writer) (err error) {
	ctx, watch := stalled.Start(ctx)
	defer watch.Stop()
	// The checksum is of the file as it is published, so nothing is unzipped on the way.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true}
	defer transport.CloseIdleConnections()
	request := &http.Request{URL: address, Header: http.Header{"User-Agent": {"sandcastle/" + version.Sandcastle()}}}
	response, err := (&http.Client{Transport: transport, CheckRedirect: checkRedirect}).Do(request.WithContext(ctx))
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return cmp.Or(context.Cause(ctx), quoting.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	err = copyFetched(io.MultiWriter(to, watch), response.Body, response.ContentLength)
	return cmp.Or(context.Cause(ctx), err)
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer") // It would pass on a token in the query.
	if next.URL.Scheme != "https" {
		return errors.New("the server redirects to an address that is not https")
	}
	if len(earlier) > maxRedirects {
		return fmt.Errorf("the server redirects more than %d times: give the address that it ends at", maxRedirects)
	}
	return nil
}
