package outcome

import (
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/value"
)

// A Limit is a size in bytes, with the name under which users know it.
type Limit struct {
	Name  string
	Bytes int
}

// Input bounds what one call sends.
func Input(terms effect.Terms) Limit {
	return limit("actionInputSize", terms.InputSize, value.MaxSize)
}

// Output bounds what one call receives.
func Output(terms effect.Terms) Limit {
	return limit("actionOutputSize", terms.OutputSize, value.MaxSize)
}

// Script bounds a script's code.
func Script(terms effect.Terms) Limit {
	return limit("scriptSize", terms.ScriptSize, plan.MaxScriptSize)
}

func limit(name string, size plan.Size, ceiling int) Limit {
	if size == plan.None {
		return Limit{name, ceiling}
	}
	return Limit{name, int(size)}
}

// Measured is how far to go with something whose size shows only once it has
// been encoded or decoded, so that a near miss is reported with its true size.
func (l Limit) Measured() int { return l.Bytes + 4<<20 }

// Exceeded is the fault for something that is size bytes long.
func (l Limit) Exceeded(what string, size int64) *fault.Fault {
	return l.exceeded(what, strconv.FormatInt(size, 10))
}

// Reached is the fault for something that was abandoned after size bytes.
func (l Limit) Reached(what string, size int) *fault.Fault {
	return l.exceeded(what, "at least "+strconv.Itoa(size))
}

func (l Limit) exceeded(what, size string) *fault.Fault {
	f := fault.Runtime.New("%s is %s bytes, over the %s limit of %v", what, size, l.Name, plan.Size(l.Bytes))
	f.Status = http.StatusRequestEntityTooLarge
	return f
}
