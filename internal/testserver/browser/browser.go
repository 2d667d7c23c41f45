// Package browser drives a real Chromium for tests.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// Browser is a headless Chromium. An exception or a breach of a content security policy fails the test.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start starts one with an empty profile.
func Start(t testing.TB, more ...chromedp.ExecAllocatorOption) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testserver.Program(t, "chromium")), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1360, 900))
	ctx, giveUp := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, endProcess := chromedp.NewExecAllocator(ctx, append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	var watchers sync.WaitGroup
	t.Cleanup(func() { closeTab(); endProcess(); giveUp(); watchers.Wait() })
	exceptions, entries := chromedp.Events(ctx, runtime.ExceptionThrown), chromedp.Events(ctx, log.EntryAdded)
	watchers.Go(func() {
		for thrown, err := range exceptions {
			if err == nil {
				t.Errorf("%+v", thrown.ExceptionDetails.Exception)
			}
		}
	})
	watchers.Go(func() {
		for logged, err := range entries {
			if err == nil && logged.Entry.Source == log.EntrySourceSecurity {
				t.Error(logged.Entry.Text)
			}
		}
	})
	return &Browser{t, ctx}
}

// Run runs an action, and ends the test if it fails.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	expect.NoError(b.t, err)
	return result
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	Run(b, chromedp.Navigate(url))
}

// Type replaces the text of the field that a CSS selector picks, and presses Enter if there is a newline at the end.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	Run(b, chromedp.WaitVisible(chromedp.CSS(selector)))
	Run(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).value = ''", selector)))
	Run(b, chromedp.SendKeys(chromedp.CSS(selector), strings.ReplaceAll(text, "\n", "\r")))
}

// Click clicks the first link or button with the label.
func (b *Browser) Click(label string) {
	b.t.Helper()
	b.Await(label)
	Run(b, chromedp.Click(chromedp.Search(fmt.Sprintf("(//a|//button)[normalize-space()=%q]", label))))
}

// Script runs JavaScript in the page, and does not wait for a navigation that it starts.
func (b *Browser) Script(script string) {
	b.t.Helper()
	Run(b, chromedp.Evaluate[bool]("setTimeout(() => {"+script+"}), true"))
}

// Await waits until the page shows each text.
func (b *Browser) Await(texts ...string) {
	b.t.Helper()
	var page string
	for _, text := range texts {
		for deadline := time.Now().Add(time.Minute); !strings.Contains(page, text); time.Sleep(30 * time.Millisecond) {
			if time.Now().After(deadline) {
				b.t.Fatalf("%q is missing from:\n%s", text, page)
			}
			page, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")) // it fails while a page is loading
		}
	}
}
