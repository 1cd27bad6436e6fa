package javatime

import (
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/lib/timefmt"
)

var examples = map[string]string{
	"yyyy-MM-dd'T'HH:mm:ss.SSSXXX":    "2014-03-09T15:04:05.007+05:30",
	"dd/MMM/yyyy:HH:mm:ss,SSS Z":      "09/Mar/2014:15:04:05,007 +0530",
	"EEEE, d MMMM yy h:m:s.SSS a XX":  "Sunday, 9 March 14 3:4:5.007 PM +0530",
	"yyyyMMddHHmmssSSSZ":              "20140309150405007+0530",
	"yyyy DD H 'o''clock' m%-s.SSS Z": "2014 68 15 o'clock 4%-5.007 +0530",
	"yyyy年M月d日 HH:mm:ss.SSS Z":        "2014年3月9日 15:04:05.007 +0530",
}

func TestPatternsWriteAndRead(t *testing.T) {
	at := time.Date(2014, 3, 9, 15, 4, 5, 7e6, time.FixedZone("", 19800))
	for pattern, text := range examples {
		format, err := Strftime(pattern)
		if got := timefmt.NewLayout(format).Append(nil, at); err != nil || string(got) != text {
			t.Errorf("%s writes %s, %v; want %s", pattern, got, err, text)
		}
		format, _ = Strptime(pattern)
		if got, err := timefmt.NewParser(format, nil).ParseTime([]byte(text)); err != nil || !got.Equal(at) {
			t.Errorf("%s reads %s as %v, %v", pattern, text, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for pattern, want := range map[string]string{"yyyy-ww": "the letter w", "yyyyTHH": "the letter T", "yyyy'T": "closing quote"} {
		if _, err := Strptime(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func FuzzQuotedTextStaysText(f *testing.F) {
	for pattern := range examples {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Strptime(text) // anything but a crash will do
		format, err := Strftime("'<" + strings.ReplaceAll(text, "'", "''") + "'")
		if got := timefmt.NewLayout(format).Append(nil, time.Time{}); err != nil || string(got) != "<"+text {
			t.Errorf("%q is written as %q, %v", text, got, err)
		}
	})
}
