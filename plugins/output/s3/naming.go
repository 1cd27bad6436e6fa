package s3

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// Naming holds the parameters that make an object's key.
type Naming struct {
	Path            string `param:"path" doc:"What %{path} stands for: the start of the keys. It may hold placeholders."`
	KeyFormat       string `param:"s3_object_key_format" doc:"The keys, with placeholders and with %{path}, %{time_slice}, %{index}, %{hex_random}, %{uuid_flush}, %{hms_slice}, %{hostname} and %{file_extension}. The default is %{path}%{time_slice}_%{index}.%{file_extension}."`
	TimeSliceFormat string `param:"time_slice_format" doc:"How %{time_slice} is spelled, in strftime directives. The default follows from timekey."`
	IndexFormat     string `param:"index_format" default:"%d" doc:"How %{index} is spelled: %d, %x or %X, perhaps with a width as in %04d."`
	RandomLength    int    `param:"hex_random_length" default:"4" doc:"The digits of %{hex_random}, at most 16."`
}

// These stand for the parts of a key that are filled in last. No tag or record can forge them, as placeholders refuse control characters.
const (
	markIndex  = "\x01"
	markUUID   = "\x02"
	markRandom = "\x03"
	markClock  = "\x04"
)

const longestKey = 1024

// A namer makes the keys of a chunk.
type namer struct {
	*Naming
	template  *placeholder.Template
	extension string
	// blankFirst leaves %{index} empty at first, as the gem does when it does not check for objects.
	blankFirst bool
	varies     bool // with the index
}

func newNamer(env plugin.Env, c *Config, extension string) (*namer, error) {
	n := &namer{Naming: &c.Naming, extension: extension, blankFirst: !c.CheckObject}
	var errs []error
	if n.RandomLength < 0 || n.RandomLength > 16 {
		errs = append(errs, plugin.Invalid("hex_random_length", "must be from 0 to 16"))
	}
	if !regexp.MustCompile(`^%(0\d{0,2})?[dxX]$`).MatchString(n.IndexFormat) {
		errs = append(errs, plugin.Invalid("index_format", "must be %%d, %%x or %%X, perhaps with a width as in %%04d"))
	}
	format := cmp.Or(n.KeyFormat, "%{path}%{time_slice}_%{index}.%{file_extension}")
	if n.KeyFormat == "" && !c.CheckObject {
		format = "%{path}/%{time_slice}_%{hms_slice}.%{file_extension}"
	}
	slice := n.sliceFormat(&c.Buffer)
	parts := map[string]string{
		"file_extension": extension, "hostname": env.System().Hostname, "time_slice": slice, "date_slice": slice,
		"index": markIndex, "uuid_flush": markUUID, "hex_random": markRandom, "hms_slice": markClock,
	}
	format = regexp.MustCompile(`%\{[^}]+\}`).ReplaceAllStringFunc(strings.ReplaceAll(format, "%{path}", n.Path), func(token string) string {
		part, known := parts[token[2:len(token)-1]]
		if !known && strings.HasPrefix(token, "%{uuid") {
			errs = append(errs, plugin.Invalid("s3_object_key_format", "%s no longer exists: use %%{uuid_flush}", token))
		} else if !known {
			env.Warn("s3_object_key_format", "%s means nothing, so it is left out", token)
		}
		return part
	})
	n.template = placeholder.Compile(format, &c.Buffer, placeholder.Path)
	n.varies = strings.ContainsAny(format, markIndex+markUUID)
	if err := n.template.CheckFilled(); err != nil {
		env.Warn("path", "%v", err)
	}
	return n, errors.Join(errs...)
}

func (n *Naming) sliceFormat(buffer *plugin.Buffering) string {
	switch {
	case !buffer.ByTime:
		return ""
	case n.TimeSliceFormat != "":
		return n.TimeSliceFormat
	case buffer.Timekey < time.Minute:
		return "%Y%m%d%H%M%S"
	case buffer.Timekey < time.Hour:
		return "%Y%m%d%H%M"
	case buffer.Timekey < 24*time.Hour:
		return "%Y%m%d%H"
	}
	return "%Y%m%d"
}

// pattern returns a chunk's key, but for the parts that depend on the index.
func (n *namer) pattern(c plugin.Chunk, now time.Time) (string, error) {
	text, err := n.template.Expand(c.Key(), c.ID())
	if err != nil {
		return "", err
	}
	random := []byte(c.ID())
	slices.Reverse(random) // an ID starts with the time
	text = strings.NewReplacer(markRandom, string(random[:n.RandomLength]), markClock, now.UTC().Format("150405")).Replace(text)
	switch first := n.key(text, c.ID(), 0); {
	case first == "" || len(first) > longestKey || !utf8.ValidString(first):
		return "", plugin.Permanent(fmt.Errorf("%.200q is no key: it must be 1 to %d bytes of UTF-8", first, longestKey))
	case n.template.UsesEvents() && slices.Contains(strings.Split(first, "/"), ".."):
		return "", plugin.Permanent(fmt.Errorf("placeholders would lead the key out of its folder: %.200q", first))
	}
	return text, nil
}

// key returns candidate number i. It is the same whenever the chunk is tried again, so that an earlier upload is found.
func (n *namer) key(pattern, chunkID string, i int) string {
	if !n.varies && i > 0 {
		if stem, ok := strings.CutSuffix(pattern, "."+n.extension); ok {
			return stem + "_" + n.index(i) + "." + n.extension
		}
		return pattern + "_" + n.index(i)
	}
	index := n.index(i)
	if i == 0 && n.blankFirst {
		index = ""
	}
	u := sha256.Sum256(fmt.Append(nil, chunkID, i))
	u[6], u[8] = u[6]&0x0f|0x40, u[8]&0x3f|0x80 // the version and the variant
	return strings.NewReplacer(markIndex, index, markUUID, fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:16])).Replace(pattern)
}

func (n *Naming) index(i int) string { return fmt.Sprintf(n.IndexFormat, i) }
