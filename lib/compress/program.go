package compress

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// RunProgram has a program such as lzop read r and write w. Either may be nil. The error quotes its complaint.
func RunProgram(ctx context.Context, w io.Writer, r io.Reader, name string, arguments ...string) error {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, name, arguments...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r, w, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %.500s", name, err, strings.TrimSpace(complaint.String()))
	}
	return nil
}
