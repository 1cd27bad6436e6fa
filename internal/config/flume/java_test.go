//go:build servers

package flume

import (
	"encoding/hex"
	"maps"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestArbitraryTextReadsAsInJava(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var texts []string
	var input strings.Builder
	for range 5000 {
		var text strings.Builder
		for range r.IntN(24) {
			text.WriteString(pick(r, "a", "b", "t", " ", " ", "\t", "\f", "=", ":", "#", "!", `\`, `\`, "\n", "\n", "\r", "\r\n", `\u00e9`, "\xe9"))
		}
		texts = append(texts, text.String()+"\nlast=1") // Java versions differ on a backslash at the very end
		input.WriteString(hex.EncodeToString([]byte(texts[len(texts)-1])) + "\n")
	}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "testdata/Load.java")
	java.Stdin = strings.NewReader(input.String())
	output, err := java.Output()
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(answers) != len(texts) {
		t.Fatalf("%d answers, %v", len(answers), err)
	}
	for i, text := range texts {
		want, got := map[string]string{}, map[string]string{}
		for pair := range strings.FieldsSeq(answers[i]) {
			key, value, _ := strings.Cut(pair, "=")
			want[key] = value
		}
		found, _ := readProperties(text)
		for _, p := range found {
			got[hex.EncodeToString([]byte(p.Key))] = hex.EncodeToString([]byte(p.Value))
		}
		if !maps.Equal(got, want) {
			t.Errorf("%q: got %v; Java gives %v", text, got, want)
		}
	}
}
