package browser

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const axeRun = `axe.run({preload: false}).then(found => found.violations.filter(v => v.impact === 'serious' || v.impact === 'critical')
	.map(v => v.id + ': ' + v.nodes.slice(0, 3).map(n => n.html.slice(0, 120) + ' ' + (n.any[0]?.message ?? '')).join(' | ')).join('\n'))`

// CheckAccess fails the test for what axe-core finds serious, in the light theme and the dark, and if the page scrolls sideways.
func (b *Browser) CheckAccess(what string) {
	b.t.Helper()
	if b.Text("typeof axe") == "undefined" {
		load := exec.Command(testserver.Program(b.t, "axe-core"))
		load.Stdin = strings.NewReader("import axe from 'axe-core'; console.log(axe.source)")
		source, err := load.Output()
		expect.NoError(b.t, err)
		Run(b, chromedp.Evaluate[bool](string(source)+"; true"))
	}
	for _, theme := range []string{"dark", "light"} {
		b.Text(fmt.Sprintf("document.documentElement.style.colorScheme = %q", theme))
		expect.Equal(b.t, what+", "+theme, Run(b, chromedp.Evaluate[string](axeRun, chromedp.EvalAwaitPromise)), "")
	}
	const scrolls = "[document.documentElement, ...document.querySelectorAll('dialog')].some(box => box.scrollWidth > box.clientWidth)"
	expect.Equal(b.t, what+" scrolls sideways", b.Text(scrolls), "false")
}

// Resize sets the width of the window's content.
func (b *Browser) Resize(width int64) {
	b.t.Helper()
	Run(b, chromedp.EmulateViewport(width, 844))
}

// TabTo presses Tab until the control with the label has the focus, and then Enter.
func (b *Browser) TabTo(label string) {
	b.t.Helper()
	b.Await(label)
	for range 200 {
		Run(b, chromedp.KeyEvent("\t"))
		if b.Text("document.activeElement.textContent.trim()") == label {
			Run(b, chromedp.KeyEvent("\r"))
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q", label)
}
