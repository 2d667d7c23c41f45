import { number } from '../format';
import { Button } from './Button';

interface Props {
  shown: number;
  total?: string;
  onMore?: () => void;
}

export function More({ shown, total, onMore }: Props) {
  return (
    <div class="more">
      {total && (
        <span class="quiet">
          {number(shown)} of {total}{' '}
        </span>
      )}
      {onMore && <Button onClick={onMore}>Show more</Button>}
    </div>
  );
}
