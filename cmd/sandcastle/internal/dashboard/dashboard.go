// Package dashboard has the web page of `sandcastle serve`. The page gets all that it shows
// from the API.
package dashboard

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
)

//go:embed assets
var embedded embed.FS

// Script returns the whole dashboard as one script, which builds the page that it runs in. A
// browser sends no token for a module, a style sheet or an image, so none can have an address.
var Script = sync.OnceValues(func() ([]byte, error) {
	assets, err := fs.Sub(embedded, "assets")
	if err != nil {
		return nil, err
	}
	look, err := lookModule(assets)
	if err != nil {
		return nil, err
	}
	return link("main.js", func(name string) ([]byte, error) {
		if name == "look.js" {
			return look, nil
		}
		return fs.ReadFile(assets, name)
	})
})

// lookModule exports what is not JavaScript.
func lookModule(assets fs.FS) ([]byte, error) {
	var style strings.Builder
	style.WriteString(view.ReportStyle())
	for _, name := range []string{"layout.css", "controls.css", "run.css"} {
		sheet, err := fs.ReadFile(assets, name)
		if err != nil {
			return nil, err
		}
		style.Write(sheet)
	}
	icon, err := fs.ReadFile(assets, "icon.svg")
	if err != nil {
		return nil, err
	}
	look, err := json.Marshal(map[string]string{"style": style.String(), "icon": string(icon)})
	return fmt.Appendf(nil, "export const look = %s;\n", look), err
}
