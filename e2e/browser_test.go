package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// browser is a tab of a headless Chromium that can reach only loopback.
type browser struct {
	t   testing.TB
	ctx context.Context
}

// newBrowser fails the test if a page throws an error that it does not catch.
func newBrowser(t testing.TB) *browser {
	t.Helper()
	program := testenv.Program(t, "chromium")
	home, err := os.MkdirTemp("", "browser-") // A test's own folder is too deep for a socket.
	must(t, err)
	ctx, _ := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.UserDataDir(home), chromedp.Env("HOME="+home, "TMPDIR="+home),
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1280, 800), chromedp.StartTimeout(patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
	})...)
	ctx, cancel := chromedp.NewContext(ctx)
	thrown := tail.New(1 << 12)
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // A browser that does not close is killed.
		cancel()
		_ = files.RemoveAll(home)
		equal(t, "what the page threw", thrown.String(), "")
	})
	must(t, chromedp.Listen(ctx, func(message any) { //nolint:forbidigo // As chromedp has it.
		if e, ok := message.(*runtime.EventExceptionThrown); ok {
			fmt.Fprintln(thrown, e.ExceptionDetails.Text, e.ExceptionDetails.Exception.Description)
		}
	}))
	return &browser{t: t, ctx: ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) *browser {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
	return b
}

func evaluate[T any](b *browser, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// value is what an expression comes to, as text.
func (b *browser) value(expression string) string {
	b.t.Helper()
	text, err := evaluate[string](b, "Promise.resolve("+expression+").then(String)")
	must(b.t, err)
	return text
}

func (b *browser) until(condition string) *browser {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		holds, err := evaluate[bool](b, "Boolean("+condition+")")
		if holds {
			return b
		} else if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s: %v\n%.3000s", condition, err, b.value("document.body.innerText"))
		}
	}
}

func literal(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// shown is an expression for the first visible element that matches and has the text.
func shown(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && e.innerText.includes(%s))", literal(selector), literal(text))
}

func (b *browser) sees(selector string, texts ...string) *browser {
	b.t.Helper()
	for _, text := range texts {
		b.until(shown(selector, text))
	}
	return b
}

// press uses a control by the keyboard.
func (b *browser) press(selector, text string) *browser {
	b.t.Helper()
	return b.focus(selector+":not([aria-disabled])", text).do(chromedp.KeyEvent("\r"))
}

func (b *browser) focus(selector, text string) *browser {
	b.t.Helper()
	return b.until(strings.ReplaceAll("(IT?.focus(), IT === document.activeElement)", "IT", shown(selector, text)))
}

func (b *browser) enter(selector, text string) *browser {
	b.t.Helper()
	_, err := chromedp.Call(b.focus(selector, "").ctx, input.InsertText, input.InsertTextParams{Text: text})
	must(b.t, err)
	return b
}
