package plugin

// Shared returns the one T that all plugins of a configuration see, which starts as the zero T.
// It is for constructors, which run one at a time. A reload starts afresh.
func Shared[T any](env Env) *T {
	all, key := env.Shared(), (*T)(nil)
	value, ok := all[key].(*T)
	if !ok {
		value = new(T)
		all[key] = value
	}
	return value
}
