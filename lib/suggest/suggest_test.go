package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"pattern", "path", "port", "flush_interval", "relabel", "tag"}
	for name, want := range map[string]string{
		"patern": "pattern", "prot": "port", "PATH": "path", "flush_intervall": "flush_interval",
		"flushinterval": "flush_interval", "relabe": "relabel", "colour": "", "x": "", "": "",
	} {
		if got := Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
