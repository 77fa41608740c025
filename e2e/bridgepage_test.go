package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAPageDrivesTheBridge(t *testing.T) {
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	t.Cleanup(site.Close)
	s := newWorld(t).obeying("").serve("--accept-origin", site.URL)
	b := newBrowser(t).do(chromedp.Navigate(site.URL + "/bridge.html"))
	drive := "drive(" + literal(strings.Replace(s.url, "http", "ws", 1)+"/bridge") + ", %s)"
	equal(t, "what the page saw", b.value(fmt.Sprintf(drive, literal(s.token))),
		"protocol 1; output HELLO; exit 0; file HELLO; restored in.txt; removed true")
	_, err := evaluate[string](b, fmt.Sprintf(drive, "'wrong'"))
	contains(t, fmt.Sprint(err), "closed")
}
