package sdk

// wordWriter passes output on as the agent's words, in the pieces that it came in.
type wordWriter struct {
	emit  func(Event)
	spoke bool
}

func (w *wordWriter) Write(p []byte) (int, error) {
	w.spoke = true
	w.emit(Text{Text: string(p)})
	return len(p), nil
}

func (w *wordWriter) flush() {
	if w.spoke {
		w.emit(Text{EndsMessage: true})
	}
}
