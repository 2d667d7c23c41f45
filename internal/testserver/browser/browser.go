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

// StartShell starts Chromium's headless shell, which takes half the CPU. The tests
// of the visitors' pages, where the browser's history and settings matter, use the whole browser.
func StartShell(t testing.TB) *Browser {
	t.Helper()
	return Start(t, chromedp.ExecPath(testserver.Program(t, "chromium-headless-shell")))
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
	b.Text(fmt.Sprintf("(field => (field.value = '', field.dispatchEvent(new Event('input', {bubbles: true}))))(document.querySelector(%q))", selector))
	Run(b, chromedp.SendKeys(chromedp.CSS(selector), strings.ReplaceAll(text, "\n", "\r")))
}

// Click clicks the first link or button with the label.
func (b *Browser) Click(label string) {
	b.t.Helper()
	b.Await(label)
	Run(b, chromedp.Click(chromedp.Search(fmt.Sprintf("(//a|//button)[normalize-space()=%q]", label))))
}

// ClickBeside clicks the button with the label in the first row, notice or table's foot that has the text.
func (b *Browser) ClickBeside(text, label string) {
	b.t.Helper()
	b.Await(text)
	Run(b, chromedp.Click(chromedp.Search(fmt.Sprintf("//*[@data-key or @class='more'][contains(., %q)]//button[normalize-space()=%q]", text, label))))
}

// Choose picks a value of the select that a CSS selector picks.
func (b *Browser) Choose(selector, value string) {
	b.t.Helper()
	Run(b, chromedp.WaitVisible(chromedp.CSS(selector)))
	b.Text(fmt.Sprintf("(s => (s.value = %q, s.dispatchEvent(new Event('change', {bubbles: true}))))(document.querySelector(%q))", value, selector))
}

// Text returns the value of a JavaScript expression, as text.
func (b *Browser) Text(expression string) string {
	b.t.Helper()
	return Run(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// Script runs JavaScript in the page, and does not wait for a navigation that it starts.
func (b *Browser) Script(script string) {
	b.t.Helper()
	Run(b, chromedp.Evaluate[bool]("setTimeout(() => {"+script+"}), true"))
}

// Await waits until the page shows each text.
func (b *Browser) Await(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.awaitPage(fmt.Sprintf("%q is missing from", text), func(page string) bool { return strings.Contains(page, text) })
	}
}

// AwaitGone waits until the page no longer shows the text.
func (b *Browser) AwaitGone(text string) {
	b.t.Helper()
	b.awaitPage(fmt.Sprintf("%q is still in", text), func(page string) bool { return !strings.Contains(page, text) })
}

func (b *Browser) awaitPage(complaint string, isRight func(page string) bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(30 * time.Millisecond) {
		page, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")) // it fails while a page is loading
		if err == nil && isRight(page) {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s:\n%s", complaint, page)
		}
	}
}
