package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const unknownSize = -1

// progress is a bar over several readings of the same logs. What is written to it counts as read.
type progress struct {
	terminal *os.File // nil if there is none to draw on
	passes   int
	begun    int
	bar      *progressbar.ProgressBar
}

func newProgress(cmd *cobra.Command, passes int) *progress {
	p := &progress{passes: passes}
	if file, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

func (p *progress) beginPass(size int64, known bool) {
	if p.terminal == nil {
		return
	}
	total := size * int64(p.passes)
	if !known || size == 0 {
		total = unknownSize
	}
	description := "reading"
	if p.passes > 1 {
		description = fmt.Sprintf("pass %d of %d", p.begun+1, p.passes)
	}
	p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.terminal), progressbar.OptionShowBytes(p.passes == 1),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(p.passes == 1),
		progressbar.OptionSetDescription(description))
	_ = p.bar.Set64(size * int64(p.begun))
	p.begun++
}

// endPass clears the line, since an error may be printed next.
func (p *progress) endPass() {
	if p.bar != nil {
		_ = p.bar.Close()
	}
}

// Write never fails, so that a live log may grow past the size that it had at the start.
func (p *progress) Write(text []byte) (int, error) {
	if p.bar != nil {
		_ = p.bar.Add(len(text))
	}
	return len(text), nil
}
