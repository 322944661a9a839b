package effect

func (*SchemaFetch) request() {}

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema interface {
	Validate(v any) error
	// Weight is what it costs to keep beyond its text, in bytes of text.
	Weight() int
}

// SchemaFetch asks for the schema in an external resource.
type SchemaFetch struct {
	Source Endpoint
	// Compile is the same in every request, since what it returns is cached.
	Compile func(text []byte) (Schema, error)
	// CachedOnly never blocks. Its result is empty unless the schema is at hand.
	CachedOnly bool
}
