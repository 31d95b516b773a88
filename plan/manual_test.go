package plan

import (
	"os"
	"reflect"
	"regexp"
	"testing"
)

func TestManualNamesEveryKeyAndItsExamplesLoad(t *testing.T) {
	var manual []byte
	for _, page := range []string{"plan.md", "sandbox.md"} {
		text, err := os.ReadFile("../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		switch {
		case kind.Kind() == reflect.Slice, kind.Kind() == reflect.Map:
			visit(kind.Elem())
		case isTable(kind):
			for key, field := range fields(kind) {
				if !regexp.MustCompile("(?m)`" + key + "`|^" + key + ` =|\[` + key + `[.\]]`).Match(manual) {
					t.Errorf("the manual lacks %s", key)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[personal]())
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(manual, -1) {
		load(t, FileName, string(example[1]))
	}
}
