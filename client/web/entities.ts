// Stands in for the package `entities` in the page. The browser has the table of named characters already.

/** Decodes named characters. It reads each as an attribute, where `&notit;` is not taken for `&not` and `it;`. */
export const decodeHTMLStrict = (text: string): string =>
  text.replace(
    /&[a-z][a-z0-9]*;/gi,
    (name) => new DOMParser().parseFromString(`<i title="${name}">`, 'text/html').querySelector('i')?.title ?? name,
  );
