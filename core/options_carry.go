package core

import "reflect"

// carry returns options of another type, with each exported field that both have by name.
// So an option is declared where it applies, and listed nowhere else.
func carry[To, From any](from From) (to To) {
	source := reflect.ValueOf(from)
	for field, value := range reflect.ValueOf(&to).Elem().Fields() {
		if given := source.FieldByName(field.Name); field.IsExported() && given.IsValid() {
			value.Set(given)
		}
	}
	return to
}
