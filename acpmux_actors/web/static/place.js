// Where the person is in a view: by an element and not by pixels, since what is above it may grow.

const NEAR = 48; // pixels from the end, within which a transcript is followed
const topOf = (element) => element.getBoundingClientRect().top;
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);

export function here() {
  const left = document.documentElement.scrollHeight - innerHeight - scrollY;
  const isAtEnd = left < NEAR && Boolean(document.querySelector("[data-follow]"));
  const marks = []; // a few, since any one may go
  for (const each of document.querySelectorAll("#main :is(li, section, .row)[id]")) {
    if (topOf(each) >= 0 && marks.push({ id: each.id, top: topOf(each) }) === 3) break;
  }
  return {
    y: scrollY,
    isAtEnd,
    marks,
    pin: isAtEnd ? undefined : document.querySelector("[data-pin]")?.dataset.pin, // the same stretch of a log
    folds: [...document.querySelectorAll("details[id][open]")].map((each) => each.id),
  };
}

export function returnTo(place, holdsTop = false) {
  const mark = (place.y || holdsTop) && place.marks.find(({ id }) => document.getElementById(id));
  const y = mark ? scrollY + topOf(document.getElementById(mark.id)) - mark.top : place.y;
  if (place.isAtEnd) toEnd();
  else if (Math.abs(y - scrollY) >= 1) scrollTo(0, y); // a needless one would stop a finger's fling
}

export function arrive(place) {
  const folds = document.querySelectorAll("details[id]");
  if (place) {
    for (const fold of folds) fold.open = place.folds.includes(fold.id);
    return returnTo(place);
  }
  for (const fold of folds) if (fold.matches(".picker")) fold.open = matchMedia("(min-width: 1100px)").matches;
  const target = document.getElementById(location.hash.slice(1)) ?? document.querySelector(".found");
  if (target) target.scrollIntoView();
  else if (document.querySelector("[data-follow]")) toEnd();
  else scrollTo(0, 0);
}
