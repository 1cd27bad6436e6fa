package detectexceptions

import "slices"

// A state is a place in a stack trace, named for what was read last.
// The numbers are saved with unfinished traces, so add new ones at the end.
type state int

const (
	outside state = iota

	jvmHeading
	jvmNested
	jvmFrame

	pythonHeading // or the source line of a frame
	pythonFile

	phpHeading
	phpFrame

	goPanic
	goSignal
	goGap
	goLocation // or the heading of a goroutine
	goFunction

	rubyHeading
	rubyFrame

	dartHeading
	dartFrame // or the last line of the error's description
	dartCompileError
	dartCompileSource
	dartCompileCaret
	dartCompileGap
	dartFormatError
	dartFormatSource
	dartFormatCaret
	dartMethodError
	dartMethodReceiver
	dartMethodCall

	states
)

// A rule lets a line follow some states. One that leads outside ends the trace.
type rule struct {
	from []state
	line string
	to   state
}

func after(from ...state) []state { return from }

func rulesOf(language string) []rule {
	switch language {
	case "java", "js", "javascript", "csharp":
		return jvmRules()
	case "python", "py":
		return pythonRules()
	case "php":
		return phpRules()
	case "go":
		return goRules()
	case "ruby", "rb":
		return rubyRules()
	case "dart":
		return dartRules()
	case "all":
		return slices.Concat(jvmRules(), pythonRules(), phpRules(), goRules(), rubyRules(), dartRules())
	}
	return nil
}

const (
	emptyLine = `^$`
	anyText   = `^.`
	indent    = `^[ \t]+`
)

// V8 and .NET print their traces in the JVM's shape.
func jvmRules() []rule {
	const (
		class     = `Error[:\r\n]|Exception[:\r\n]|Throwable[:\r\n]|V8 errors stack trace[:\r\n]`
		frame     = indent + `(?:at|eval at) `
		dotnetGap = indent + `--- End of inner exception stack trace ---$|^--- End of stack trace from previous location where exception was thrown ---$`
		elision   = `^[ \t]*.{3} \d+ (?:common frames omitted|more)`
	)
	within := after(jvmHeading, jvmFrame)
	return []rule{
		{after(outside, jvmNested), class, jvmHeading},
		{after(jvmHeading), `^[ \t]*nested exception is:`, jvmNested},
		{after(jvmHeading), `^\r*$`, jvmHeading},
		{within, frame + "|" + dotnetGap, jvmFrame},
		{within, `^[ \t]*(?:Suppressed|Caused by):`, jvmHeading},
		{within, elision, jvmFrame},
	}
}

func pythonRules() []rule {
	const word = `[^\s().:]+`
	return []rule{
		{after(outside), `^Traceback \(most recent call last\):$`, pythonHeading},
		{after(pythonHeading), indent + `File `, pythonFile},
		{after(pythonFile), `[^ \t]`, pythonHeading},
		{after(pythonHeading), `^` + word + `(?:\.` + word + `)*:`, outside},
	}
}

func phpRules() []rule {
	return []rule{
		{after(outside), `PHP (?:Fatal error|Notice|Parse error|Warning):|exception '[^']+' with message '`, phpHeading},
		{after(phpHeading), `^Stack trace:`, phpFrame},
		{after(phpFrame), `^#[0-9]`, phpFrame},
		{after(phpFrame), `^\s+thrown in `, outside},
	}
}

func goRules() []rule {
	const call = `^(?:[^\s:.]+\.)*[^\s().:]+\(`
	return []rule{
		{after(outside), `\bpanic: `, goPanic},
		{after(outside), `http: panic serving`, goGap},
		{after(goPanic, goSignal, goLocation), emptyLine, goGap},
		{after(goPanic), `^\[signal `, goSignal},
		{after(goGap), `^goroutine [0-9]+ \[[^]]+]:$`, goLocation},
		{after(goLocation), `^created by |` + call, goFunction},
		{after(goFunction), `^\s`, goLocation},
	}
}

// Rails heads a trace with the error's class and its message in brackets.
func rubyRules() []rule {
	return []rule{
		{after(outside), `Error \(.*\):$`, rubyHeading},
		{after(rubyHeading), `^ {2}$`, rubyFrame},
		{after(rubyHeading, rubyFrame), "^[ \t].*\\.rb:[0-9]+:in `", rubyFrame},
	}
}

// Most of Dart's errors take one line. Three kinds quote the source or the call, on several.
func dartRules() []rule {
	const (
		frame   = `^#[0-9]+\s+.+\(.+\)$`
		caret   = `\^`
		oneLine = `^(?:Assertion failed|Bad state|Cannot instantiate|Concurrent modification|Exception|Instance of|` +
			`IntegerDivisionByZeroException|Invalid argument|Out of Memory|RangeError|Reading static variable|` +
			`Stack Overflow|UnimplementedError|Unsupported operation)`
	)
	return []rule{
		{after(outside), `^Unhandled exception:$`, dartHeading},
		{after(dartHeading), oneLine, dartFrame},
		{after(dartFrame, dartCompileError, dartFormatError, dartMethodCall), frame, dartFrame},
		{after(dartFrame), `^<asynchronous suspension>$`, dartFrame},
		{after(dartCompileGap, dartFormatCaret), emptyLine, dartFrame},

		{after(dartHeading), `^'.+':.`, dartCompileError},
		{after(dartCompileError), anyText, dartCompileSource},
		{after(dartCompileSource), caret, dartCompileCaret},
		{after(dartCompileCaret), emptyLine, dartCompileGap},

		{after(dartHeading), `^FormatException`, dartFormatError},
		{after(dartFormatError), anyText, dartFormatSource},
		{after(dartFormatSource), caret, dartFormatCaret},

		{after(dartHeading), `^NoSuchMethodError:`, dartMethodError},
		{after(dartMethodError), `^Receiver:`, dartMethodReceiver},
		{after(dartMethodReceiver), `^Tried calling:`, dartMethodCall},
		{after(dartMethodCall), `^Found:`, dartFrame},
	}
}
