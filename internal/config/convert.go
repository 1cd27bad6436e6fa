package config

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// doubtful is the complaint about a value that Fluentd accepts, but not as it reads. The value has been stored.
type doubtful struct {
	text, meaning string
}

func (d *doubtful) Error() string {
	return fmt.Sprintf("%q is read as %s, as Fluentd reads it", d.text, d.meaning)
}

// convert stores text in target, by the rules of its type.
func (d *Decoder) convert(target reflect.Value, text string, pos Pos) (err error) {
	switch v := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return v.UnmarshalText([]byte(text))
	case *plugin.Label:
		*v = plugin.Label(text)
		d.UseLabel(*v, pos)
	case *plugin.Hash:
		*v, err = parseHash(text)
	case *event.Value:
		*v, err = event.ParseJSON(new(event.Arena), []byte(text))
	case *plugin.Size:
		var bytes float64
		bytes, err = parseScaled(text, strings.ToLower(text), "kmgt", []float64{1 << 10, 1 << 20, 1 << 30, 1 << 40}, "bytes")
		*v = plugin.Size(min(bytes, math.MaxInt64/2))
	case *time.Duration:
		var seconds float64
		seconds, err = parseScaled(text, text, "smhd", []float64{1, 60, 3600, 86400}, "seconds")
		*v = time.Duration(min(seconds*float64(time.Second), math.MaxInt64/2))
	default:
		return d.convertByKind(target, text, pos)
	}
	return err
}

func (d *Decoder) convertByKind(target reflect.Value, text string, pos Pos) error {
	switch target.Kind() {
	case reflect.String:
		target.SetString(text)
	case reflect.Bool:
		b, ok := ParseBool(text)
		if !ok {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		target.SetBool(b)
	case reflect.Int, reflect.Int64:
		target.SetInt(event.String(text).ToInt(new(event.Arena)).Int())
		if _, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64); err != nil {
			return &doubtful{text, strconv.FormatInt(target.Int(), 10)}
		}
	case reflect.Float64:
		target.SetFloat(event.String(text).ToFloat())
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			return &doubtful{text, event.Float(target.Float()).String()}
		}
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.convert(target.Elem(), text, pos)
	case reflect.Slice:
		elements, err := parseArray(text)
		target.Set(reflect.MakeSlice(target.Type(), len(elements), len(elements)))
		for i := 0; i < len(elements) && err == nil; i++ {
			err = d.convert(target.Index(i), elements[i], pos)
		}
		return err
	default:
		panic("a parameter cannot have the type " + target.Type().String())
	}
	return nil
}

// ParseBool reads a boolean. No value means true, and so does a comment in its place.
func ParseBool(text string) (value, ok bool) {
	switch {
	case text == "true", text == "yes", text == "", strings.HasPrefix(text, "#"):
		return true, true
	case text == "false", text == "no":
		return false, true
	}
	return false, false
}

func sameSetting(a, b string) bool {
	x, isBool := ParseBool(a)
	y, alsoBool := ParseBool(b)
	return a == b || isBool && alsoBool && x == y
}

// parseScaled reads a number with an optional unit. Fluentd takes the digits just
// before the unit and no more, so "1.5h" is five hours; that is obeyed, with a warning.
func parseScaled(text, folded, units string, scales []float64, what string) (float64, error) {
	for i := range len(units) {
		for end := 1; end < len(folded); end++ {
			start := len(strings.TrimRight(folded[:end], "0123456789"))
			if folded[end] != units[i] || start == end {
				continue
			}
			n := event.String(folded[start:end]).ToFloat() * scales[i]
			if rest := folded[end+1:]; start > 0 || strings.ContainsAny(rest, "0123456789") || units[i] == 'm' && rest == "s" {
				return n, &doubtful{text, fmt.Sprintf("%.0f %s", n, what)}
			}
			return n, nil
		}
	}
	n := event.String(text).ToFloat()
	if _, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err != nil {
		return n, &doubtful{text, fmt.Sprintf("%g %s", n, what)}
	}
	return n, nil
}

func parseArray(text string) (elements []string, err error) {
	if !strings.HasPrefix(text, "[") {
		for element := range strings.SplitSeq(strings.TrimRight(text, ", \t"), ",") {
			elements = append(elements, strings.TrimSpace(element))
		}
		if len(elements) == 1 && elements[0] == "" {
			return nil, nil
		}
		return elements, nil
	}
	a := new(event.Arena)
	array, err := event.ParseJSON(a, []byte(text))
	for _, v := range array.Array(a) {
		elements = append(elements, textOrJSON(a, v))
	}
	return elements, err
}

func parseHash(text string) (plugin.Hash, error) {
	hash := plugin.Hash{}
	if strings.HasPrefix(text, "{") {
		a := new(event.Arena)
		object, err := event.ParseJSON(a, []byte(text))
		for _, f := range object.Map(a) {
			hash = append(hash, plugin.Pair{Name: f.Key.String(), Value: textOrJSON(a, f.Value)})
		}
		return hash, err
	}
	if strings.HasPrefix(text, "[") {
		return nil, fmt.Errorf(`an array is no hash: write {"a": "1"} or a:1`)
	}
	pairs, _ := parseArray(text)
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, ":")
		hash = append(hash, plugin.Pair{Name: name, Value: value})
	}
	return hash, nil
}

func textOrJSON(a *event.Arena, v event.Value) string {
	if v.Kind() == event.KindString {
		return v.String()
	}
	return string(v.AppendJSON(nil, a))
}
