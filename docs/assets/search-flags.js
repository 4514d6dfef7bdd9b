// The search reads a hyphen as "without", so it would find nothing for a flag such as --label.
// The theme has no hook for queries, so the search box hands over its text with hyphens escaped.
// They are escaped twice, because the theme parses a query twice.
{
  const box = document.querySelector(".md-search__input");
  const { get, set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  const escaped = () => get.call(box).replaceAll("-", String.raw`\\\-`);
  Object.defineProperty(box, "value", { get: escaped, set });
}
