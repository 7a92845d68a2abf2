package client

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"spillway/daemon/api"
)

// checkText refuses a request with a string that is not UTF-8. Encoding would
// mend it in silence, and two subjects could then become one.
func checkText(request any) error {
	for field, value := range reflect.ValueOf(request).Fields() {
		if field.Anonymous {
			if err := checkText(value.Interface()); err != nil {
				return err
			}
		} else if value.Kind() == reflect.String && !utf8.ValidString(value.String()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			return &api.Error{Code: api.InvalidBody, Message: fmt.Sprintf("%s is not valid UTF-8: %q", name, value.String())}
		}
	}
	return nil
}
