package browser

import (
	"context"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// TurnOffScripts keeps pages from running JavaScript. The test's own still runs.
func (b *Browser) TurnOffScripts() {
	b.t.Helper()
	Run(b, func(ctx context.Context, target *chromedp.Target) (cdp.Empty, error) {
		return cdp.Call(ctx, target, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	})
}

// TabAndEnter moves the focus to the next control and uses that, as someone without a mouse does.
func (b *Browser) TabAndEnter() {
	b.t.Helper()
	Run(b, chromedp.KeyEvent("\t\r"))
}
