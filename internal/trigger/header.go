package trigger

import (
	"fmt"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/value"
)

// checkHeader refuses a table in which a workflow would read nulls, and not fail.
func checkHeader(w *catalog.Workflow) func(firstRow *value.Doc) error {
	return func(firstRow *value.Doc) error {
		if given, read, found := w.Def.MiscasedRow(firstRow.Value()); found {
			return fmt.Errorf("it has the column %q, but %s reads %q, and letter case and separators matter; rename one of them", given, w.Name, read)
		}
		return nil
	}
}
