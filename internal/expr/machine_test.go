package expr

import (
	"reflect"
	"testing"

	"github.com/itchyny/gojq"
)

func TestLayout(t *testing.T) {
	sameLayout(t, "Code", reflect.TypeFor[program](), reflect.TypeFor[gojq.Code]())
	sameLayout(t, "env", reflect.TypeFor[*machine](), reflect.TypeOf(mustCompile(".").Run(nil)))

	steps, _ := reflect.TypeFor[gojq.Code]().FieldByName("codes")
	op, _ := steps.Type.Elem().Elem().FieldByName("op")
	for ours, name := range map[opcode]string{
		opObject: "object", opTry: "forktrybegin", opJump: "jump", opIndex: "index", opCall: "call",
		opScope: "scope", opReturn: "ret", opIterate: "iter", opPathEnd: "pathend",
	} {
		if got := reflect.ValueOf(ours).Convert(op.Type).Interface().(interface{ String() string }).String(); got != name {
			t.Errorf("gojq's opcode %d is %s, not %s", ours, got, name)
		}
	}
}

// sameLayout checks the named fields of ours, which may stop short of theirs.
func sameLayout(t *testing.T, path string, ours, theirs reflect.Type) {
	switch {
	case ours.Kind() == reflect.Array && ours.Size() == theirs.Size():
	case ours.Kind() != theirs.Kind():
		t.Errorf("%s is %v in gojq and %v here", path, theirs, ours)
	case ours.Kind() == reflect.Slice && ours.Elem().Size() != theirs.Elem().Size():
		t.Errorf("%s has items of another size in gojq", path)
	case ours.Kind() == reflect.Pointer, ours.Kind() == reflect.Slice:
		sameLayout(t, path, ours.Elem(), theirs.Elem())
	case ours.Kind() == reflect.Struct:
		byOffset := map[uintptr]reflect.StructField{}
		for field := range theirs.Fields() {
			byOffset[field.Offset] = field
		}
		for field := range ours.Fields() {
			if other, ok := byOffset[field.Offset]; !ok {
				t.Errorf("%s.%s has moved in gojq", path, field.Name)
			} else if field.Name != "_" {
				sameLayout(t, path+"."+field.Name, field.Type, other.Type)
			}
		}
	}
}
