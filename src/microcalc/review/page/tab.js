// What a tab keeps across a reload. In the address, an image's name would enter the browser's history.
// Keys start with the link, as another start on the same port may serve other results or another reader.
export const recall = (name) => JSON.parse(sessionStorage.getItem(location.pathname + name));
export const keep = (name, value) => sessionStorage.setItem(location.pathname + name, JSON.stringify(value));
