package ruby

// A class is a class or a module. Its methods are in the library.
type class struct {
	name   string
	parent *class
}

// The classes that Go code refers to. Others are listed in the library alone.
var (
	objectClass     = &class{"Object", nil}
	comparableClass = &class{"Comparable", objectClass}
	enumerableClass = &class{"Enumerable", objectClass}
	numericClass    = &class{"Numeric", comparableClass}
	integerClass    = &class{"Integer", numericClass}
	floatClass      = &class{"Float", numericClass}
	rationalClass   = &class{"Rational", numericClass}
	nilClass        = &class{"NilClass", objectClass}
	trueClass       = &class{"TrueClass", objectClass}
	falseClass      = &class{"FalseClass", objectClass}
	stringClass     = &class{"String", comparableClass}
	symbolClass     = &class{"Symbol", comparableClass}
	arrayClass      = &class{"Array", enumerableClass}
	hashClass       = &class{"Hash", enumerableClass}
	rangeClass      = &class{"Range", enumerableClass}
	enumeratorClass = &class{"Enumerator", enumerableClass}
	regexpClass     = &class{"Regexp", objectClass}
	matchClass      = &class{"MatchData", objectClass}
	timeClass       = &class{"Time", comparableClass}
	eventTimeClass  = &class{"Fluent::EventTime", objectClass}
	dateClass       = &class{"Date", comparableClass}
	dateTimeClass   = &class{"DateTime", dateClass}
	uriClass        = &class{"URI", objectClass}
	ipAddrClass     = &class{"IPAddr", comparableClass}
	fileClass       = &class{"File", objectClass}
	classClass      = &class{"Class", objectClass}
	kernelModule    = &class{"Kernel", objectClass}

	exceptionClass    = &class{"Exception", objectClass}
	standardError     = &class{"StandardError", exceptionClass}
	argumentError     = &class{"ArgumentError", standardError}
	runtimeError      = &class{"RuntimeError", standardError}
	frozenError       = &class{"FrozenError", runtimeError}
	typeError         = &class{"TypeError", standardError}
	nameError         = &class{"NameError", standardError}
	noMethodError     = &class{"NoMethodError", nameError}
	indexError        = &class{"IndexError", standardError}
	keyError          = &class{"KeyError", indexError}
	rangeError        = &class{"RangeError", standardError}
	floatDomainError  = &class{"FloatDomainError", rangeError}
	zeroDivisionError = &class{"ZeroDivisionError", standardError}
	mathDomainError   = &class{"Math::DomainError", argumentError}
	regexpError       = &class{"RegexpError", standardError}
	encodingError     = &class{"EncodingError", standardError}
	invalidBytesError = &class{"Encoding::InvalidByteSequenceError", encodingError}
	conversionError   = &class{"Encoding::UndefinedConversionError", encodingError}
	jsonError         = &class{"JSON::JSONError", standardError}
	jsonParserError   = &class{"JSON::ParserError", jsonError}
	jsonWriterError   = &class{"JSON::GeneratorError", jsonError}
	dateError         = &class{"Date::Error", argumentError}
	invalidURIError   = &class{"URI::InvalidURIError", standardError}
	invalidAddrError  = &class{"IPAddr::InvalidAddressError", argumentError}
	ioError           = &class{"IOError", standardError}
	eofError          = &class{"EOFError", ioError}
	systemCallError   = &class{"SystemCallError", standardError}
	missingFileError  = &class{"Errno::ENOENT", systemCallError}

	// limitError cannot be rescued.
	limitError = &class{"LimitError", exceptionClass}
)

var exceptionClasses = []*class{
	exceptionClass, standardError, argumentError, runtimeError, frozenError, typeError, nameError, noMethodError, indexError,
	keyError, rangeError, floatDomainError, zeroDivisionError, mathDomainError, regexpError, encodingError, invalidBytesError,
	conversionError, jsonError, jsonParserError, jsonWriterError, dateError, invalidURIError, invalidAddrError, ioError, eofError,
	systemCallError, missingFileError,
}

var kindClasses = [numKinds]*class{
	kindNil: nilClass, kindBool: trueClass, kindInt: integerClass, kindBigInt: integerClass, kindFloat: floatClass,
	kindString: stringClass, kindEventTime: eventTimeClass, kindArray: arrayClass, kindHash: hashClass, kindSymbol: symbolClass,
	kindRational: rationalClass, kindRange: rangeClass, kindRegexp: regexpClass, kindMatch: matchClass, kindTime: timeClass,
	kindDate: dateClass, kindDateTime: dateTimeClass, kindURI: uriClass, kindIPAddr: ipAddrClass, kindFile: fileClass,
	kindException: exceptionClass, kindEnumerator: enumeratorClass, kindClass: classClass,
}

func classOf(v Value) *class {
	switch k := v.kind(); {
	case k == kindException:
		return v.obj.extra.(*class)
	case k == kindBool && !v.truthy():
		return falseClass
	default:
		return kindClasses[k]
	}
}

func (c *class) includes(v Value) bool {
	for own := classOf(v); own != nil; own = own.parent {
		if own == c {
			return true
		}
	}
	return false
}

func (m *machine) classValue(c *class) Value { return m.program.library.constants[c.name] }

func (c *call) class(i int) *class {
	if c.arg(i).kind() != kindClass {
		c.raise(typeError, "class or module required")
	}
	return c.args[i].obj.extra.(*class)
}
