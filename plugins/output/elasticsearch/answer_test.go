package elasticsearch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestSuccessIsKnownFromTheStartOfTheAnswer(t *testing.T) {
	answer := io.MultiReader(strings.NewReader(`{"took":3,"errors":false,"items":[`), iotest.ErrReader(errors.New("read too far")))
	if refusals, err := readAnswer(answer, 1000); refusals != nil || err != nil {
		t.Errorf("got %v, %v", refusals, err)
	}
}

func TestDoubtfulAnswersAreNoSuccess(t *testing.T) {
	const item = `{"index":{"status":201}}`
	for _, answer := range []string{
		`<html>Please log in</html>`, `[]`, `{"took":3`, `{"errors":true}`, `{"errors":true,"items":[` + item + `]}`,
		`{"errors":true,"items":[` + item + `,` + item + `,` + item + `]}`, `{"errors":true,"items":[` + item + `,{"ind`,
	} {
		if _, err := readAnswer(strings.NewReader(answer), 2); err == nil {
			t.Errorf("%s counts as delivered", answer)
		}
	}
}

func TestRefusalsKeepTheirPositions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var list []any
		var want, got []int
		documents := 1 + random.IntN(20)
		for i := range documents {
			operation := []string{opIndex, opCreate, opUpdate}[random.IntN(3)]
			status := []int{200, 201, 400, 409, 429, 503}[random.IntN(6)]
			cause := []any{nil, "text", map[string]any{"type": "t", "reason": nil}}[random.IntN(3)]
			list = append(list, map[string]any{operation: map[string]any{"status": status, "error": cause}})
			if status >= 400 && (status != 409 || operation != opCreate) {
				want = append(want, i)
			}
		}
		text, _ := json.MarshalIndent(list, "", " ")
		answer := fmt.Sprintf([]string{`{"errors":true,"items":%s}`, `{"items":%s,"errors":true}`}[random.IntN(2)], text)
		refusals, err := readAnswer(strings.NewReader(answer), documents)
		for _, r := range refusals {
			got = append(got, r.position)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: got %v, %v; want %v", answer, got, err, want)
		}
	}
}

func FuzzReadAnswer(f *testing.F) {
	f.Add(`{"errors":true,"items":[{"create":{"status":409}},{"index":{"status":400,"error":{"type":"x","caused_by":{"reason":"y"}}}}]}`, uint8(2))
	f.Add(`{"items":[{"update":{"status":500,"error":"text"}}],"errors":false}`, uint8(1))
	f.Fuzz(func(t *testing.T, answer string, documents uint8) {
		refusals, _ := readAnswer(strings.NewReader(answer), int(documents))
		for i, r := range refusals {
			if r.position >= int(documents) || i > 0 && r.position <= refusals[i-1].position {
				t.Fatalf("refusal %d is of document %d of %d", i, r.position, documents)
			}
		}
	})
}
