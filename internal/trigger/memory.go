package trigger

// Memory is how long triggers need an event or a delivery after it has come: to
// know a repeat of it, and to complete a match that holds it.
const Memory = max(duplicateWindow, matchLife)
